#pragma once

#include "client/connection/connection.hpp"
#include "client/review/listing.hpp"

#include <string>
#include <vector>

namespace sandboxd::client {

enum class Decision { Skip, Apply, Overwrite, Discard };
/// One for each entry of a listing.
using Decisions = std::vector<Decision>;

std::vector<HostPath> pathsDecided(const Listing& listing, const Decisions& decisions, Decision decision);

/// The daemon applies or discards a change together with those that belong with it. Throws if that would go against
/// the decision on one of them. Returns the directories whose own decision no request can carry out, since a change
/// below them has another.
std::vector<std::string> checkDecisions(Connection& daemon, const std::string& id, const Listing& listing,
                                        const Decisions& decisions);

} // namespace sandboxd::client
