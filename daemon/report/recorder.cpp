#include "daemon/report/recorder.hpp"

#include "common/evidence/network_totals.hpp"
#include "common/evidence/sha256.hpp"
#include "common/sys/error.hpp"
#include "common/sys/installation.hpp"
#include "common/text/text.hpp"
#include "daemon/evidence/ledger.hpp"
#include "daemon/launch/jail.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/plan/describe.hpp"
#include "daemon/report/event_hub.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <sys/utsname.h>

namespace sandboxd {
namespace {

/// For each control, so that one kind of denial cannot crowd out another.
constexpr std::ptrdiff_t maxViolations = 128;
/// For each kind of answer, likewise.
constexpr std::ptrdiff_t maxAnswers = 1000;
constexpr std::size_t maxNetworkEvents = 1000;

evidence::HostInfo thisHost() {
    utsname names{};
    ::uname(&names);
    return {.os = "linux", .architecture = names.machine, .kernel = names.release};
}

evidence::WorkloadInfo workloadOf(const Job& job) {
    evidence::WorkloadInfo info{.id = job.request.name ? "sandbox" : "command",
                                .path = job.request.workload.value_or(job.request.cwd.value_or("")),
                                .command = job.request.command};
    if (job.service) {
        info.id = job.service->id;
    } else if (job.workload) {
        info.id = job.workload->id;
        info.risk = job.workload->risk;
        info.expected = job.workload->expected ? nameOf(job.workload->expected->outcome) : "";
    }
    return info;
}

/// Writes that come while the ledger's thread is busy go into one transaction: the first job makes them all.
Task<> writeToLedger(ReportContext context, std::shared_ptr<evidence::LedgerWrite> write) {
    context.ledger.submit(write);
    auto commit = [&ledger = context.ledger] { ledger.commit(); };
    co_await context.ledgerThread.run(commit);
    if (write->failure) {
        std::rethrow_exception(write->failure);
    }
}

} // namespace

Recorder::Recorder(ReportContext context, bool ledgered)
    : context_(context),
      ledgered_(ledgered),
      record_{.runId = newId(),
              .timestamp = timestampOf(),
              .host = thisHost(),
              .integrity = {.policySha256 = sha256Hex(""),
                            .workloadSha256 = sha256Hex(""),
                            .runnerVersion = std::string(installation::version())}} {}

void Recorder::enter(const Recorder& sandbox) {
    record_.parentRunId = sandbox.record_.runId;
    record_.sandbox = sandbox.record_.sandbox;
    redactor_ = sandbox.redactor_;
}

void Recorder::adoptPlan(const Job& job, const Plan& plan, const HostAbilities& abilities) {
    const Finding& runtime = abilities.runtime(job.request.runtime);
    redactor_.add(plan.secrets);
    record_.runtime = {job.request.runtime, runtime.mechanism.value_or(""), runtime.works};
    record_.workload = workloadOf(job);
    record_.integrity.policySha256 = plan.policySha256;
    record_.integrity.workloadSha256 = sha256Hex(redactor_.redact(shellWords(job.request.command)));
    recordPlan(job, plan, record_);
    opening_ = plan.notices;
    denialRules_ = {plan.policy.syscalls, job.request.learn};
    if (plan.refusal) {
        throw Error(*plan.refusal);
    }
}

evidence::Record Recorder::snapshot() const {
    evidence::Record copy = record_;
    redactor_.redact(copy);
    return copy;
}

Task<> Recorder::begin() {
    if (ledgered_) {
        const auto write = std::make_shared<evidence::LedgerWrite>();
        write->kind = evidence::LedgerWrite::Kind::Begin;
        write->record = snapshot();
        co_await writeToLedger(context_, write);
    }
    opening_.insert(opening_.end(), told_.begin(), told_.end());
    told_.clear();
}

Task<RunResult> Recorder::conclude(Ending& ending) {
    RunResult result{.runId = record_.runId, .notices = told_, .evidence = record_};
    evidence::Record& record = result.evidence;
    recordEnding(ending, record);
    redactor_.redact(record);
    try {
        if (ledgered_) {
            const auto write = std::make_shared<evidence::LedgerWrite>();
            write->record = record;
            co_await writeToLedger(context_, write);
            record.integrity = write->record.integrity;
        }
    } catch (const std::exception& error) {
        log::warn("run {} is in no ledger: {}", record.runId, error.what());
        record.integrity.signatureUnavailable = error.what();
        ending.failures.push_back(fmt::format("the run's record could not be stored: {}", error.what()));
    }
    explainEnding(ending, denialRules_, result);
    log::debug("run {} under {}: {}", record.runId, record.policy.id, record.result.reason);
    publish({.type = EventType::Exit,
             .message = record.result.reason,
             .status = record.status,
             .exitCode = record.result.exitCode});
    co_return result;
}

void Recorder::tell(const std::string& notice) {
    record_.notices.push_back(notice);
    told_.push_back(notice);
}

void Recorder::noteLimitHits(const ResourcePolicy& limits, const cgroup::Counters& now,
                             const cgroup::Counters& before) {
    if (now.oomKills.value_or(0) > before.oomKills.value_or(0)) {
        noteViolation({Control::Memory, "allocate", fmt::format("{} MB", limits.memoryMb), "killed",
                       now.oomKills.value_or(0) - before.oomKills.value_or(0), "a higher resources.memoryMb"});
    }
    if (now.taskLimitHits.value_or(0) > before.taskLimitHits.value_or(0)) {
        noteViolation({Control::Processes, "fork", fmt::format("{} tasks", limits.processes), "denied",
                       now.taskLimitHits.value_or(0) - before.taskLimitHits.value_or(0),
                       "a higher resources.processes"});
    }
}

void Recorder::noteViolation(evidence::Violation violation) {
    std::vector<evidence::Violation>& noted = record_.violations;
    const auto same = std::ranges::find_if(noted, [&](const evidence::Violation& other) {
        return other.control == violation.control && other.target == violation.target;
    });
    if (same != noted.end()) {
        same->count += violation.count;
    } else if (std::ranges::count(noted, violation.control, &evidence::Violation::control) == maxViolations) {
        record_.omitted.violations += violation.count;
    } else {
        publish({.type = EventType::Violation, .message = describeViolation(violation), .violation = violation});
        noted.push_back(std::move(violation));
    }
}

void Recorder::noteDeniedCall(std::string_view name) {
    evidence::Violation violation{Control::Syscalls, "syscall", std::string(name), "denied"};
    if (const auto entry = seccomp::allowEntryFor(name)) {
        violation.allowWith = fmt::format("syscalls: {{allow: [{}]}}", *entry);
    }
    noteViolation(std::move(violation));
}

void Recorder::noteEgress(evidence::NetworkEvent event, const std::string& allowWith) {
    event.target = redactor_.redact(event.target);
    event.reason = redactor_.redact(event.reason);
    for (std::optional<std::string>* text : {&event.method, &event.path}) {
        if (*text) {
            *text = redactor_.redact(**text);
        }
    }
    // For a command in a sandbox, the sandbox's own recorder has published it.
    if (context_.events.hasReaders() && !record_.parentRunId) {
        publish({.type = EventType::Egress,
                 .message = fmt::format("{} {}: {}", event.allowed ? "allowed" : "refused", event.target, event.reason),
                 .egress = event});
    }
    if (!event.allowed) {
        noteViolation({Control::Network, event.path ? "request" : "connect", refusedTarget(event), "denied", 1,
                       allowWith.empty() ? std::nullopt : std::optional(redactor_.redact(allowWith))});
    }
    evidence::addToTotals(record_, event);
    if (record_.networkEvents.size() < maxNetworkEvents) {
        record_.networkEvents.push_back(std::move(event));
    } else {
        ++record_.omitted.networkEvents;
    }
}

void Recorder::noteAnswer(evidence::NetworkAnswer answer) {
    auto& answers = record_.networkAnswers ? *record_.networkAnswers : record_.networkAnswers.emplace();
    if (std::ranges::count(answers, answer.answer, &evidence::NetworkAnswer::answer) < maxAnswers) {
        answer.target = redactor_.redact(answer.target);
        answers.push_back(std::move(answer));
    } else {
        record_.omitted.networkAnswers = record_.omitted.networkAnswers.value_or(0) + 1;
    }
}

void Recorder::publish(Event event) const {
    if (context_.events.hasReaders()) {
        event.runId = record_.runId;
        event.service = record_.service;
        event.sandbox = record_.sandbox;
        event.message = redactor_.redact(event.message);
        context_.events.publish(std::move(event));
    }
}

std::string refusedTarget(const evidence::NetworkEvent& event) {
    return event.path ? fmt::format("{} {}{}", event.method.value_or(""), event.target, *event.path) : event.target;
}

std::string describeDenied(const evidence::Violation& violation) {
    if (violation.control != Control::Network) {
        return "the call " + violation.target;
    }
    return (violation.operation == "request" ? "the request " : "a connection to ") + violation.target;
}

std::string describeViolation(const evidence::Violation& violation, const std::optional<std::string>& flag) {
    const std::string times = violation.count == 1 ? "" : fmt::format(" {} times", violation.count);
    std::string text;
    switch (violation.control) {
    case Control::Memory:
        text = fmt::format("out of memory: a process was killed{} at the limit of {}", times, violation.target);
        break;
    case Control::Processes:
        text = fmt::format("a new process or thread was refused{} at the limit of {}", times, violation.target);
        break;
    case Control::Filesystem:
        text = violation.target == diskTarget
                   ? "the disk that holds the workspace was nearly full"
                   : fmt::format("the workspace was full at the limit of {}", violation.target);
        break;
    case Control::Output:
        text = fmt::format("{} was cut at the limit on output", violation.target);
        break;
    case Control::Network:
        text = fmt::format("{} was refused{}", describeDenied(violation), times);
        break;
    default:
        text = fmt::format("the system call {} was denied{}", violation.target, times);
    }
    if (flag) {
        return fmt::format("{}; allow it with: {}", text, *flag);
    }
    return violation.allowWith ? fmt::format("{}; the policy allows it with: {}", text, *violation.allowWith) : text;
}

} // namespace sandboxd
