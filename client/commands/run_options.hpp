#pragma once

#include "client/cli/command.hpp"
#include "common/rpc/run_messages.hpp"

// The options that `run`, `exec`, `plan` and others share, and the requests that they make.
namespace sandboxd::client {

Option policyOption();
Option runtimeOption();
Option detachOption();
Option detachKeyOption();
/// Those with which `policy learn` runs its command.
std::vector<Option> trialOptions();
/// Those of `exec`.
std::vector<Option> commandOptions();
/// Those of `create`.
std::vector<Option> sandboxOptions();
/// Those of `run` and `plan`.
std::vector<Option> runOptions();

std::optional<Runtime> chosenRuntime(const Arguments& arguments);

rpc::RunRequest runRequestFrom(const Arguments& arguments);
rpc::ExecRequest execRequestFrom(const Arguments& arguments);

} // namespace sandboxd::client
