#pragma once

#include "client/connection/connection.hpp"
#include "common/rpc/run_messages.hpp"

namespace sandboxd::client::mcp {

struct ServerOptions {
    std::optional<std::string> socket;
    std::optional<std::string> policy;
    std::optional<HostPath> project;
    std::optional<std::string> name;
    std::map<std::string, std::string> callerEnvironment;
    std::uint32_t umask = 0;
    std::optional<Runtime> runtime;
};

/// How the sandbox shows the directory. It is not known for a sandbox that was adopted.
enum class ProjectView { Unknown, Absent, ReadOnly, Overlay, Writable };

/// The one sandbox that a server works in. Its policy is settled here, before any message is read.
/// Servers that were started alike share it, and the last of them to leave stops it.
class ServedSandbox {
public:
    explicit ServedSandbox(ServerOptions options);
    ServedSandbox(const ServedSandbox&) = delete;
    ServedSandbox& operator=(const ServedSandbox&) = delete;
    ~ServedSandbox();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const std::string& policy() const { return policy_; }
    /// The host's directory that relative paths stand for.
    [[nodiscard]] const HostPath& directory() const { return directory_; }
    [[nodiscard]] ProjectView projectView() const { return projectView_; }
    /// For the secrets of a sandbox that starts again.
    [[nodiscard]] const std::map<std::string, std::string>& callerEnvironment() const {
        return options_.callerEnvironment;
    }
    /// A new connection to its daemon.
    [[nodiscard]] Fd connect() const;
    [[nodiscard]] bool exists(Connection& daemon) const;

private:
    bool adopt();
    void define();
    void startOrJoin(const rpc::RunRequest& request, const std::string& digest);

    ServerOptions options_;
    /// Open throughout, so that a daemon that was started on demand stays.
    Connection daemon_;
    HostPath directory_;
    std::string name_;
    std::string policy_;
    ProjectView projectView_ = ProjectView::Unknown;
    /// Each server holds it shared. It holds a digest of what they asked for. None for a sandbox that was adopted.
    Fd users_;
};

} // namespace sandboxd::client::mcp
