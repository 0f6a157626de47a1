#pragma once

#include "client/connection/connection.hpp"

#include <map>
#include <set>

namespace sandboxd::client {

/// The parameters of `run` for a job: `shared`, which has the caller's directory and variables, with the job's own
/// keys.
Json runParameters(const Json& shared, Json job);

/// Asks the daemon, before anything runs, whether it would refuse a job. Jobs that differ only in their command, their
/// input and their variables' values are asked about once.
class JobCheck {
public:
    /// `notify` gets each notice of a plan once.
    JobCheck(Connection& daemon, const Json& shared, const HostPath& out, std::function<void(std::string_view)> notify);

    /// Whether the job has a directory that artifacts can be copied from. Throws Error with the daemon's refusal.
    bool check(Json job);

private:
    bool ask(Json parameters);
    void tell(const std::string& notice);

    Connection& daemon_;
    const Json& shared_;
    HostPath out_;
    std::function<void(std::string_view)> notify_;
    std::map<std::string, bool> answers_;
    std::set<std::string> told_;
};

} // namespace sandboxd::client
