#include "tests/support/catch.hpp"
#include "tests/support/command.hpp"
#include "tests/support/files.hpp"

namespace sandboxd::test {

TEST_CASE("install-packages asks dnf and pacman for what is missing, by their own names") {
    // The script's whole PATH. Each stand-in has only CMake, and prints what it is asked to install.
    const auto installedWith = [](const std::vector<std::string>& standIns) {
        const TempDir programs;
        for (const char* name : {"bash", "env", "dirname"}) {
            std::filesystem::create_symlink(findProgram(name).value(), programs / name);
        }
        const auto add = [&](const std::string& name, const std::string& script) {
            permissions(programs.write(name, "#!/bin/sh\n" + script), std::filesystem::perms::owner_all);
        };
        add("sudo", R"(exec "$@")");
        for (const std::string& name : standIns) {
            add(name, R"(case "$*" in --query*\ cmake|--deptest\ cmake) ;; --query*|--deptest*) exit 1;;)"
                      R"( *) echo "$* ";; esac)");
        }
        const Outcome outcome = run({.words = {sourceRoot() / "scripts/install-packages", "build"},
                                     .environment = {{"PATH", programs.path()}}});
        CHECK(outcome.exitCode == 0);
        return outcome.out;
    };
    CHECK_THAT(installedWith({"dnf", "rpm"}), has("install gcc-c++ glibc-static ") && has(" boost-devel "));
    CHECK_THAT(installedWith({"pacman"}), has("--noconfirm gcc ninja ") && has(" boost "));
    for (const auto& standIns : {std::vector<std::string>{"dnf", "rpm"}, std::vector<std::string>{"pacman"}}) {
        CHECK_THAT(installedWith(standIns), !has("-dev ") && !has(" cmake "));
    }
}

} // namespace sandboxd::test
