#pragma once

#include "daemon/files/node.hpp"

#include <map>

namespace sandboxd::files {

struct CopyBaseline {
    struct Pair {
        Node original;
        Node copy;
    };
    std::map<std::string, Pair, std::less<>> copied;
};

} // namespace sandboxd::files
