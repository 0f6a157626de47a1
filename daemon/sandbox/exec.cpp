#include "daemon/sandbox/exec.hpp"

#include "common/sys/error.hpp"

#include <csignal>

namespace sandboxd {
namespace {

constexpr auto killLimit = std::chrono::seconds(10);

} // namespace

Exec::Exec(const DaemonContext& context, std::shared_ptr<Run> sandbox, CommandRequest request)
    : Life(context, nullptr), sandbox_(std::move(sandbox)), request_(std::move(request)) {
    recorder_.record().parentRunId = sandbox_->id();
}

Task<> Exec::prepare() {
    plan_ = planExec(sandbox_->plan(), request_);
    job_.loaded = sandbox_->job().loaded;
    job_.request.runtime = sandbox_->job().request.runtime;
    static_cast<CommandRequest&>(job_.request) = std::move(request_);
    job_.request.callerEnvironment.clear();
    adoptPlan(*sandbox_->abilities_);
    if (!sandbox_->isRunning()) {
        throw Error("the sandbox has ended");
    }
    jail_ = sandbox_->jail_;
    sandbox_->recorder_.blank(plan_.secrets);
    before_ = jail_->counters();
    co_return;
}

void Exec::serveDenials(Fd listener) {
    if (sandbox_->isRunning()) {
        sandbox_->serveDenials(std::move(listener), std::shared_ptr<Recorder>(shared_from_this(), &recorder_));
    }
}

// What it left in the background stays, until the sandbox ends.
Task<> Exec::endProcesses() {
    if (!process_ || process_->ended.isSet()) {
        co_return;
    }
    jail_->init().signal(*process_, SIGKILL);
    const bool obeyed = co_await process_->ended.waitFor(killLimit);
    if (!obeyed) {
        sandbox_->cancel("an exec in it could not be ended");
    }
}

// The cgroup's figures are the whole sandbox's, so none of them is recorded as this command's.
Task<> Exec::collect() {
    if (process_) {
        noteLimitHits(jail_->counters(), before_);
        // The init reports every exit but those that its own end brings about.
        if (!process_->status && !ending_.refusal && !ending_.execError && !ending_.timedOut && !ending_.cancellation) {
            ending_.cancellation = "the sandbox ended while this command ran";
        }
    }
    co_return;
}

} // namespace sandboxd
