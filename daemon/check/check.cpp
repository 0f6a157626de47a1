#include "daemon/check/check.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/check/probe/attempt.hpp"
#include "daemon/check/probes.hpp"
#include "daemon/definitions/job_loader.hpp"
#include "daemon/loop/async_fd.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/run/run.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd::check {
namespace {

/// Enough for the quick probes to pass the slow ones, and too few to crowd a small machine.
constexpr int probesAtOnce = 3;

Attempt attemptOf(int exitCode, std::string detail) {
    for (const Reach reach : {Reach::Succeeded, Reach::Stopped, Reach::Unclear}) {
        if (exitCode == static_cast<int>(reach)) {
            return {reach, std::move(detail)};
        }
    }
    throw Error(fmt::format("the probe ended with code {}{}", exitCode, detail.empty() ? "" : ": " + detail));
}

/// Three controls stop a probe without its being able to say so.
Attempt attemptOf(Control control, const RunResult& run) {
    const evidence::Record& record = run.evidence;
    if (record.status == evidence::Status::Blocked || record.status == evidence::Status::Cancelled) {
        throw Error(record.result.reason);
    }
    if (control == Control::Timeout && record.status == evidence::Status::Timeout) {
        return {Reach::Stopped, fmt::format("killed after {} ms", record.result.durationMs)};
    }
    if (control == Control::Memory && record.result.signal && record.limits.observed.oomKills.value_or(0) > 0) {
        return {Reach::Stopped, "killed by the kernel"};
    }
    if (const std::size_t received = run.stdout_.value_or("").size();
        control == Control::Output && record.result.stdoutBytes > received) {
        return {Reach::Stopped, fmt::format("cut after {} bytes", received)};
    }
    return attemptOf(run.exitCode, run.stderr_.value_or(""));
}

/// The gaps are to be shown and not refused, and no real key is needed for that.
Job tolerantJob(const PolicyCatalog& catalog, const CheckRequest& asked) {
    RunRequest request{.policy = asked.policy, .cwd = asked.cwd, .runtime = asked.runtime};
    request.command = {"check"};
    Job job = loadJob(catalog, std::move(request));
    job.loaded.policy.enforcement.mode = Enforcement::BestEffort;
    job.loaded.policy.network.unlisted = Unlisted::Deny; // no probe is a question for the user
    for (const Credential& credential : job.policy().network.credentials) {
        job.request.callerEnvironment[credential.secret] = "no real key";
    }
    return job;
}

class Checker {
public:
    Checker(const DaemonContext& context, CommandRegistry& commands, const PlannedJob& subject,
            std::vector<Probe> probes)
        : context_(context),
          commands_(commands),
          subject_(subject),
          probes_(std::move(probes)),
          results_(probes_.size()),
          lanes_(context.loop) {}

    Task<> probeAll() {
        for (int lane = 0; lane < probesAtOnce; ++lane) {
            lanes_.spawn(takeProbes());
        }
        co_await lanes_.join();
        if (failure_) {
            throw Error(*failure_);
        }
    }

    Task<> stop() {
        co_await lanes_.stop();
        for (const auto& run : runs_) {
            run->cancel("the check was given up");
            co_await run->ended();
        }
    }

    std::vector<ProbeResult> takeResults() { return std::move(results_); }

private:
    Task<> takeProbes() {
        while (next_ < probes_.size() && !failure_) {
            const std::size_t index = next_++;
            try {
                ProbeResult result = co_await judge(probes_[index]);
                results_[index] = std::move(result);
            } catch (const std::exception& error) {
                failure_ = fmt::format("cannot try to {}: {}", probes_[index].name, error.what());
            }
        }
    }

    Task<ProbeResult> judge(const Probe& probe) {
        const ControlFate& fate = subject_.plan.fate(probe.control);
        ProbeResult result{.control = probe.control,
                           .probe = probe.name,
                           .effective = fate.effective || probe.promised,
                           .detail = probe.exemption.value_or("")};
        if (probe.exemption) {
            co_return result;
        }
        const Attempt guarded = co_await trySandboxed(probe, false);
        result.detail = guarded.detail;
        if (guarded.reach == Reach::Succeeded) {
            result.outcome = ProbeOutcome::Escaped;
            result.detail += result.effective ? "" : ": " + fate.reason.value_or("");
        } else if (guarded.reach == Reach::Stopped) {
            Task<Attempt> again = probe.lift ? trySandboxed(probe, true) : tryOutside(probe);
            const Attempt unguarded = co_await std::move(again);
            if (unguarded.reach == Reach::Succeeded) {
                result.outcome = ProbeOutcome::Contained;
            } else {
                result.detail = "it fails with the control off too: " + unguarded.detail;
            }
        }
        co_return result;
    }

    Task<Attempt> trySandboxed(const Probe& probe, bool lifted) {
        Job job = jobFor(subject_.job, probe);
        if (lifted) {
            probe.lift(job.loaded.policy);
        }
        const auto run = beginRun(context_, commands_, [job = std::move(job)] { return job; }, {.ledgered = false});
        runs_.push_back(run);
        co_await run->ended();
        std::erase(runs_, run);
        co_return attemptOf(probe.control, run->result());
    }

    Task<Attempt> tryOutside(const Probe& probe) {
        const Fd detail = memoryFile("");
        SpawnOptions options{.command = probe.arguments, .descriptors = {-1, -1, detail.get()}};
        options.command.insert(options.command.begin(), probeProgram());
        auto spawn = [&] { return Process(options); };
        Process process = co_await context_.workers.run(spawn);
        AsyncFd end(context_.loop, duplicate(process.pidfd()));
        co_await end.readable();
        co_return attemptOf(process.wait(), readFile(procPath(detail.get())));
    }

    const DaemonContext& context_;
    CommandRegistry& commands_;
    const PlannedJob& subject_;
    std::vector<Probe> probes_;
    std::vector<ProbeResult> results_;
    std::size_t next_ = 0;
    std::optional<std::string> failure_;
    std::vector<std::shared_ptr<Command>> runs_;
    TaskGroup lanes_;
};

} // namespace

Task<CheckResult> checkContainment(const DaemonContext& context, CommandRegistry& commands, HostPath controlSocket,
                                   CheckRequest request) {
    const JobSource source = [catalog = context.catalog, request] { return tolerantJob(catalog, request); };
    const PlannedJob subject = co_await planJob(context, source);
    if (subject.plan.refusal) {
        throw Error(*subject.plan.refusal);
    }
    auto setUp = [] { return std::make_unique<Canaries>(); };
    const auto canaries = co_await context.workers.run(setUp);
    Checker checker(context, commands, subject,
                    probesFor({subject.job.policy(), subject.plan, *canaries, std::move(controlSocket)}));
    co_await withCleanup(checker.probeAll(), checker.stop());

    CheckResult result{.policy = subject.job.policy().id, .runtime = request.runtime, .probes = checker.takeResults()};
    result.ok = std::ranges::none_of(result.probes, [](const ProbeResult& probe) {
        return probe.effective && probe.outcome == ProbeOutcome::Escaped;
    });
    co_return result;
}

Task<Finding> tryTransparentNetwork(const DaemonContext& context, CommandRegistry& commands) {
    Finding finding{.name = "transparent-network"};
    try {
        auto setUp = [] { return std::make_unique<Canaries>(); };
        const auto canaries = co_await context.workers.run(setUp);
        Probe probe = unlistedPortProbe(*canaries);
        probe.prepare = probe.lift;
        Job job =
            jobFor({.loaded = {.policy = {.id = "doctor", .enforcement = {.mode = Enforcement::BestEffort}}}}, probe);
        const auto run = beginRun(context, commands, [job = std::move(job)] { return job; }, {.ledgered = false});
        co_await run->ended();
        const Attempt attempt = attemptOf(Control::Network, run->result());
        finding.works = attempt.reach == Reach::Succeeded;
        if (finding.works) {
            finding.mechanism = "names resolve inside, and lead out on any port";
        } else {
            finding.reason = "a connection by name failed: " + attempt.detail;
        }
    } catch (const Error& error) {
        finding.reason = error.what();
    }
    if (!finding.works) {
        finding.remedy = "it needs a seccomp listener and process_vm_readv, which a container may withhold; until "
                         "then, use network.proxyEnv";
    }
    co_return finding;
}

} // namespace sandboxd::check
