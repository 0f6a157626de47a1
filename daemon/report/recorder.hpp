#pragma once

#include "daemon/evidence/redactor.hpp"
#include "daemon/report/event.hpp"

namespace sandboxd {

class EventHub;

/// One run's record while it grows, within bounds, and the events that go with it.
class Recorder {
public:
    explicit Recorder(EventHub& events);

    [[nodiscard]] evidence::Record& record() { return record_; }
    [[nodiscard]] const evidence::Record& record() const { return record_; }
    [[nodiscard]] const evidence::Redactor& redactor() const { return redactor_; }
    /// Adds to what is blanked.
    void blank(const std::vector<Secret>& secrets);

    /// The same violation again only adds to its count.
    void noteViolation(evidence::Violation violation);
    void noteDeniedCall(std::string_view name);
    void noteEgress(evidence::NetworkEvent event, const std::string& allowWith);

    /// Names this run in it.
    void publish(Event event) const;

private:
    EventHub& events_;
    evidence::Record record_;
    std::vector<Secret> secrets_;
    evidence::Redactor redactor_;
};

/// "mount was denied 3 times; allow it with: …"
std::string describeViolation(const evidence::Violation& violation);

} // namespace sandboxd
