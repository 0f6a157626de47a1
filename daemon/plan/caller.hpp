#pragma once

#include "daemon/plan/job.hpp"

// The facts about its caller that a job keeps.
namespace sandboxd {

/// Copies to `request.caller` the variables that planning reads, so that a sandbox can be planned again without the
/// caller's whole environment. None of them holds a secret.
void keepCallerVariables(Job& job);

/// Empty if it is not set.
std::string callerVariable(const Job& job, const std::string& name);

/// Whether `process.callerSettings` passes this variable on as it is.
bool isCallerSetting(const std::string& name);

/// The absolute entries of a list such as PATH.
std::vector<HostPath> directoriesOf(const std::string& list);

} // namespace sandboxd
