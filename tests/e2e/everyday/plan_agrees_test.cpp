#include "tests/e2e/project/user.hpp"

#include <fmt/format.h>

namespace sandboxd::test {
namespace {

constexpr const char* mountsAnywhere = "extends: default\nfilesystem: {readOnly: [/a, /usr, /etc, /bin, /tmp]}";

TEST_CASE("plan refuses what set-up would, and for the same reason") {
    const User user;
    user.daemon.policy("anywhere", mountsAnywhere);
    user.host("mkdir -p d/sub shut locked; touch f d/file; ln -s sub d/link; ln -s /nowhere out; chmod 0 shut;"
              "chmod 555 locked; mkdir -m 0 ~/shut");
    const auto [options, reason] = GENERATE(table<std::string, std::string>({
        {"--ro d:/usr/absent", "does not exist in the host directory"},
        {"--ro d:/a --ro d:/a/sub/deeper", "does not exist in the host directory"},
        {"--ro d:/a --ro d:/a/link", "is a symbolic link"},
        {"--ro d:/a --ro d:/a/file", "must both be directories"},
        {"--ro d:/a --ro f:/a/sub", "must both be directories"},
        {"--ro f:/a --ro d:/a/below", "is a file or a symbolic link"},
        {"--ro d:/etc/passwd/below", "is a file or a symbolic link"},
        {"-C absent", "No such file"},
        {"-C out", "No such file"},
        {"-C f", "Not a directory"},
        {"-C shut", "Permission denied"},
        {"--overlay ~/shut", "Permission denied"},
        {"--out f", "Not a directory"},
        {"--out f/below", "Not a directory"},
        {"--out locked/below", "Permission denied"},
        {"--evidence locked/record.json", "Permission denied"},
    }));
    for (const char* verb : {"plan", "run"}) {
        CAPTURE(verb, options);
        const Outcome outcome =
            run(user.shellCommand(fmt::format("sandboxctl {} -p anywhere {} -- true", verb, options)));
        CHECK(outcome.exitCode == 125);
        CHECK_THAT(outcome.err, has(reason));
    }
}

TEST_CASE("plan accepts what set-up can make") {
    const User user;
    user.daemon.policy("anywhere", mountsAnywhere);
    user.host("mkdir -p d/sub; touch d/file; ln -s sub d/link; ln -s /usr/bin programs");
    for (const char* options :
         {"--ro d:/a --ro d:/a/sub -C /a/sub/link", "--ro d:/tmp/new/place -C /tmp/new", "-C programs", "-C /proc/self",
          "-C /bin", "--out new/below", "--evidence record.json"}) {
        CAPTURE(options);
        CHECK_THAT(user.host(fmt::format("sandboxctl plan -p anywhere {0} -- true >/dev/null; test ! -e record.json;"
                                         "sandboxctl run -p anywhere {0} -- echo ran",
                                         options)),
                   has("ran"));
    }
}

TEST_CASE("plan refuses a published port that is taken") {
    const User user;
    const std::string port = std::to_string(freePort());
    const std::vector<std::string> plan{"plan", "--publish", port + ":8000", "--", "true"};
    REQUIRE(user.daemon.ctl(plan).exitCode == 0);
    Background holder(user.daemon.ctlCommand({"run", "--publish", port, "--", "sh", "-c", "echo up; cat"}));
    holder.readUntil("up");
    const Outcome refused = user.daemon.ctl(plan);
    CHECK(refused.exitCode == 125);
    CHECK_THAT(refused.err, has("Address already in use"));
}

} // namespace
} // namespace sandboxd::test
