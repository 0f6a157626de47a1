#pragma once

#include "daemon/named/named_sandbox.hpp"

namespace sandboxd {

struct SandboxResult {
    SandboxInfo sandbox;
    std::vector<std::string> notices;
};
BOOST_DESCRIBE_STRUCT(SandboxResult, (), (sandbox, notices))

/// Every named sandbox. Its calls throw Error.
class SandboxRegistry {
public:
    /// Each that was stored is stopped, until a command comes for it.
    SandboxRegistry(const DaemonContext& context, CommandRegistry& commands, const DefinitionStore& store);

    [[nodiscard]] bool knows(const std::string& name) const { return sandboxes_.contains(name); }
    [[nodiscard]] std::shared_ptr<NamedSandbox> find(const std::string& name) const;
    [[nodiscard]] std::vector<SandboxInfo> list() const;
    [[nodiscard]] bool anyUp() const;
    /// Throws unless one of that name could be added.
    void requireFree(const std::string& name) const;

    /// Creates and starts one. If that fails or is cancelled, nothing of it is left.
    Task<SandboxResult> create(RunRequest request);
    /// Creates one, or starts it anew as the request says, with the files that it has. While a command runs in it, the
    /// request has to be what it runs under already.
    Task<SandboxResult> define(RunRequest request);
    /// Creates one, and runs the request's command in it. A failure to create it is the command's refusal.
    std::shared_ptr<Command> beginInNew(RunRequest request);
    /// Starts the sandbox too, if it is stopped.
    std::shared_ptr<Command> beginIn(const std::string& name, CommandRequest request,
                                     std::vector<std::string> fileOperation = {});

    /// Without `grace`, its processes get no SIGTERM first.
    Task<SandboxResult> stop(std::string name, bool grace);
    /// Leaves it running while a command runs in it.
    Task<SandboxResult> stopIfIdle(std::string name);
    /// Stops it, so that its files can be read. It refuses while a command runs. Returns notices.
    Task<std::vector<std::string>> bringToRest(std::string name);
    Task<SandboxResult> fork(std::string name, std::string newName);
    Task<SandboxResult> remove(std::string name, bool force);

    /// Await it before destruction.
    Task<> stopAll();

private:
    Task<> redefine(NamedSandbox& named, const SandboxDefinition& definition);
    std::shared_ptr<NamedSandbox> add(SandboxDefinition definition);
    void forget(NamedSandbox& named);
    Task<std::shared_ptr<Sandbox>> createAndStart(RunRequest request);
    Task<PlannedJob> planAndStore(NamedSandbox& named, RunRequest request, bool& stored);
    Task<> undoUnlessUp(NamedSandbox& named, const bool& stored);
    Task<std::shared_ptr<Sandbox>> enter(std::shared_ptr<NamedSandbox> named, CommandRequest request,
                                         Recorder& command);
    Task<std::shared_ptr<Sandbox>> enterNew(RunRequest request, Recorder& command);
    Task<> requireNothingPending(const std::string& name);
    Task<> erase(NamedSandbox& named);

    const DaemonContext& context_;
    CommandRegistry& commands_;
    const DefinitionStore& store_;
    std::map<std::string, std::shared_ptr<NamedSandbox>> sandboxes_;
    bool stopping_ = false;
};

} // namespace sandboxd
