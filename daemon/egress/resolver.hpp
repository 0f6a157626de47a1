#pragma once

#include "daemon/loop/task.hpp"
#include "daemon/relay/ip_address.hpp"

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace sandboxd::net {

struct Resolution {
    std::vector<IpAddress> addresses;
    /// This host's addresses at that moment.
    std::vector<IpAddress> own;
};

/// Blocks, on a thread that may outlive whoever asked. Throws Error.
using LookUp = std::function<Resolution(const std::string& name)>;

/// The C library's look-up.
Resolution lookUpName(const std::string& name);

/// A look-up cannot be interrupted, so each name in flight has a thread that nobody joins, and all who want that name
/// share it. A slow name delays no other, and there are never more threads than policies list names.
class Resolver {
public:
    Resolver(Loop& loop, LookUp lookUp) : loop_(loop), lookUp_(std::move(lookUp)) {}

    /// Can be cancelled at any time. Throws Error.
    Task<Resolution> resolve(std::string name);

private:
    struct Query;
    std::shared_ptr<Query> queryFor(const std::string& name);

    Loop& loop_;
    LookUp lookUp_;
    std::map<std::string, std::weak_ptr<Query>> queries_;
};

} // namespace sandboxd::net
