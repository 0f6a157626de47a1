#pragma once

#include "common/rpc/changes_messages.hpp"

// What came of a call on changes, in words.
namespace sandboxd::client {

void showOutcome(const rpc::ChangesApplied& result);
void showOutcome(const rpc::ChangesDiscarded& result);
void showOutcome(const rpc::ChangesUndone& result);

} // namespace sandboxd::client
