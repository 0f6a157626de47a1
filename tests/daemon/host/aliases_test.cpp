#include "daemon/host_files/aliases.hpp"
#include "tests/support/catch.hpp"

namespace sandboxd::test {

TEST_CASE("a path is found again under every other mount of its file system") {
    const std::string_view mountInfo = "1 0 0:30 /@ / rw - btrfs /dev/a rw\n"
                                       "2 1 0:30 /@home /home rw shared:1 - btrfs /dev/a rw\n"
                                       "3 1 0:30 / /mnt/the\\040pool rw - btrfs /dev/a rw\n"
                                       "4 1 0:31 / /mnt/other rw - ext4 /dev/b rw\n"
                                       "5 1 0:30 /@home/bo /srv/bo rw - btrfs /dev/a rw\n";
    CHECK(aliasesOf("/home/al/.key", mountInfo) == std::vector<HostPath>{"/mnt/the pool/@home/al/.key"});
    CHECK(aliasesOf("/home/bo", mountInfo) == std::vector<HostPath>{"/mnt/the pool/@home/bo", "/srv/bo"});
    CHECK(aliasesOf("/mnt/other/file", mountInfo).empty());
}

} // namespace sandboxd::test
