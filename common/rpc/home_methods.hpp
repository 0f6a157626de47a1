#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/method.hpp"

namespace sandboxd::rpc {

struct HomeInfo {
    std::string name;
    /// Where its files lie on the host.
    HostPath path;
    std::uint64_t bytes = 0;
    bool inUse = false;
};
BOOST_DESCRIBE_STRUCT(HomeInfo, (), (name, path, bytes, inUse))

struct HomeList {
    std::vector<HomeInfo> homes;
};
BOOST_DESCRIBE_STRUCT(HomeList, (), (homes))

struct HomeQuery {
    /// Only this one, which is quicker than adding up the files of all.
    std::optional<std::string> name;
};
BOOST_DESCRIBE_STRUCT(HomeQuery, (), (name))

struct HomeRemoval {
    std::vector<std::string> names;
};
BOOST_DESCRIBE_STRUCT(HomeRemoval, (), (names))

inline constexpr Method<HomeQuery, HomeList> homeList{"home.list", "The homes that are kept between runs"};
inline constexpr Method<HomeRemoval, HomeRemoval> homeRemove{"home.remove", "Removes kept homes, with all their files"};

} // namespace sandboxd::rpc
