#pragma once

#include "daemon/cgroup/cgroup.hpp"
#include "daemon/evidence/redactor.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/report/event.hpp"
#include "daemon/report/outcome.hpp"

namespace sandboxd {

class EventHub;
class Workers;
namespace evidence {
class Ledger;
}

struct ReportContext {
    EventHub& events;
    evidence::Ledger& ledger;
    /// The only thread that may call the ledger.
    Workers& ledgerThread;
};

/// One record, from the request to the ledger: it grows within bounds, and events go with it.
class Recorder {
public:
    /// The probes of `check` are no runs of the user's, and so are not `ledgered`.
    explicit Recorder(ReportContext context, bool ledgered = true);

    [[nodiscard]] bool isLedgered() const { return ledgered_; }
    [[nodiscard]] evidence::Record& record() { return record_; }
    [[nodiscard]] const evidence::Record& record() const { return record_; }
    /// The record so far, with its secrets blanked.
    [[nodiscard]] evidence::Record snapshot() const;
    [[nodiscard]] const evidence::Redactor& redactor() const { return redactor_; }

    /// Makes it the record of one more command in a sandbox. From now on each blanks the other's secrets too.
    void enter(const Recorder& sandbox);
    /// Makes the record say what is planned, and throws the plan's refusal.
    void adoptPlan(const Job& job, const Plan& plan, const HostAbilities& abilities);
    /// Notes the start in the ledger. If this throws, nothing may start.
    Task<> begin();
    /// Seals the record. A failure to store it is added to `ending`.
    Task<RunResult> conclude(Ending& ending);

    /// For the record and for the caller, who hears it at the start or, if that is past, at the end.
    void tell(const std::string& notice);
    /// What the caller is told at the start.
    [[nodiscard]] const std::vector<std::string>& openingNotices() const { return opening_; }

    /// The same violation again only adds to its count.
    void noteViolation(evidence::Violation violation);
    void noteDeniedCall(std::string_view name);
    void noteEgress(evidence::NetworkEvent event, const std::string& allowWith);
    void noteAnswer(evidence::NetworkAnswer answer);
    void noteLimitHits(const ResourcePolicy& limits, const cgroup::Counters& now, const cgroup::Counters& before = {});

    /// Names this run in it.
    void publish(Event event) const;

private:
    ReportContext context_;
    bool ledgered_;
    evidence::Record record_;
    evidence::Redactor redactor_;
    DenialRules denialRules_;
    std::vector<std::string> opening_;
    std::vector<std::string> told_;
};

/// The target of a filesystem violation that is about the disk's free space, and not about the policy's limit.
inline constexpr const char* diskTarget = "disk";

/// "mount was denied 3 times; allow it with: …". It names `flag`, or else the policy's key.
std::string describeViolation(const evidence::Violation& violation, const std::optional<std::string>& flag = {});

/// The `target` of the violation that a refused event counts as.
std::string refusedTarget(const evidence::NetworkEvent& event);
/// "a connection to example.com:443", for a violation of the network or of the system call filter.
std::string describeDenied(const evidence::Violation& violation);

} // namespace sandboxd
