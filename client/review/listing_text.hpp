#pragma once

#include "client/review/listing.hpp"

#include <string>
#include <string_view>

// All of this text is printable, and coloured if stdout wants that.
namespace sandboxd::client {

/// One line, and one more for each commit, ref, flag and conflict.
std::string entryText(const ListingEntry& entry);

/// Every entry, under the name of its overlaid directory.
std::string listingText(const Listing& listing);

/// One line of totals.
std::string summaryText(const Listing& listing);

std::string patchText(std::string_view patch);

} // namespace sandboxd::client
