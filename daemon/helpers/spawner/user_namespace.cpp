#include "daemon/helpers/spawner/user_namespace.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

namespace sandboxd::jail {

void enterUserNamespace(int flags, std::uint32_t id) {
    const auto mapping = [id](unsigned outside) { return std::to_string(id) + ' ' + std::to_string(outside) + " 1"; };
    const std::string users = mapping(::geteuid());
    const std::string groups = mapping(::getegid());
    checked(::unshare(CLONE_NEWUSER | flags), "make a user namespace");
    writeControlFile(AT_FDCWD, "/proc/self/setgroups", "deny");
    writeControlFile(AT_FDCWD, "/proc/self/uid_map", users);
    writeControlFile(AT_FDCWD, "/proc/self/gid_map", groups);
}

} // namespace sandboxd::jail
