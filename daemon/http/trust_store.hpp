#pragma once

#include <string>
#include <string_view>

// The files from which clients take their authorities. Both functions take any text, and keep of it only the
// certificates in PEM, each once: what else a file held, such as a key, stays out.
namespace sandboxd::net {

std::string pemTrustStore(std::string_view text);

/// In the JKS format, which every Java reads, with the usual password "changeit".
std::string javaTrustStore(std::string_view text);

} // namespace sandboxd::net
