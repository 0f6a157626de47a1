#pragma once

#include <string_view>

namespace sandboxd::client {

/// Prints text that is printable already. On a terminal it goes through $PAGER, or through less if that is unset and
/// the text is longer than the screen. Returns when the pager has ended.
void page(std::string_view text);

} // namespace sandboxd::client
