#include "common/sys/file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/command.hpp"
#include "tests/support/files.hpp"

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

int installUnits(const HostPath& prefix, const HostPath& stage) {
    return run({.words = {"cmake", "-DCMAKE_INSTALL_PREFIX=" + prefix.native(), "-P",
                          sourceRoot() / "systemd/InstallUnits.cmake"},
                .environment = {{"DESTDIR", stage}}})
        .exitCode;
}

} // namespace

TEST_CASE("the units are installed where a user manager looks, and start the daemon of their prefix") {
    SKIP_UNLESS(findProgram("cmake"), "cmake is not installed");
    const TempDir stage;
    for (const auto& [prefix, folder] : std::map<std::string, std::string>{
             {"/usr", "lib"}, {"/usr/local", "lib"}, {"/home/someone/.local", "share"}}) {
        REQUIRE(installUnits(prefix + '/', stage.path()) == 0);
        const HostPath units = stage / prefix.substr(1) / folder / "systemd/user";
        CHECK_THAT(readFile(units / "sandboxd.service"), has("\nExecStart=" + prefix + "/bin/sandboxd\n"));
        CHECK(std::filesystem::exists(units / "sandboxd.socket"));
    }
}

TEST_CASE("systemd accepts the units, also under a prefix with a space and a percent sign") {
    SKIP_UNLESS(findProgram("cmake") && findProgram("systemd-analyze"), "cmake or systemd-analyze is not installed");
    const TempDir root;
    const HostPath prefix = root / "my 100%h";
    REQUIRE(installUnits(prefix, "") == 0);
    const Command verify{
        .words = {"systemd-analyze", "--user", "--man=no", "verify", prefix / "share/systemd/user/sandboxd.service"},
        .environment = {{"XDG_RUNTIME_DIR", root.path()}, {"HOME", root.path()}}};
    CHECK_THAT(run(verify).err, has("is not executable"));
    std::filesystem::permissions(root.write(prefix / "bin/sandboxd", "#!/bin/sh\n"), std::filesystem::perms::owner_all);
    const Outcome outcome = run(verify);
    CHECK(outcome.exitCode == 0);
    CHECK_THAT(outcome.err, !has("sandboxd"));
}
