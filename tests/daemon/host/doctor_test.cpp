#include "common/sys/apparmor.hpp"
#include "common/text/enum_names.hpp"
#include "daemon/host/diagnosis.hpp"
#include "daemon/host/doctor.hpp"
#include "daemon/host_files/local_files.hpp"
#include "daemon/plan/plan.hpp"
#include "tests/daemon/plan/made_up_host.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <algorithm>

namespace sandboxd::test {
namespace {

DoctorResult examined(const HostAbilities& abilities) {
    return examineHost(abilities, {.home = "/nonexistent"});
}

std::vector<std::string> failing(const std::vector<Finding>& findings) {
    std::vector<std::string> lines;
    for (const Finding& finding : findings) {
        if (!finding.works) {
            lines.push_back(finding.name + ": " + finding.remedy.value_or(""));
        }
    }
    return lines;
}

TEST_CASE("each usual broken host is told apart, with the command that mends it") {
    struct Broken {
        const char* sysctl;
        const char* value;
        const char* failure;
        const char* remedy;
    };
    for (const Broken& host : {
             Broken{"user/max_user_namespaces", "0\n", "No space left", "sysctl -w user.max_user_namespaces="},
             Broken{"kernel/unprivileged_userns_clone", "0\n", "not permitted", "unprivileged_userns_clone=1"},
             Broken{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "Permission denied", "apparmor load"},
             Broken{"user/max_user_namespaces", "100\n", "bwrap: Unknown option --as-pid-1", "install bubblewrap"},
             Broken{"user/max_user_namespaces", "100\n", "bwrap: Can't mount proc on /proc", "container with"},
             Broken{"user/max_user_namespaces", "100\n", "Function not implemented", "Linux 5.14"},
             Broken{"user/max_user_namespaces", "100\n", "cannot run /usr/libexec/sandboxd/x", "install it again"},
             Broken{"kernel/apparmor_restrict_unprivileged_userns", "0\n", "not permitted", "seccomp=unconfined"},
         }) {
        MadeUpHost files;
        files.add(HostPath("/proc/sys") / host.sysctl, FileKind::Regular, host.value);
        const Finding finding = diagnoseRuntime(Runtime::Bwrap, host.failure, files);
        CHECK_FALSE(finding.works);
        CHECK_THAT(finding.reason.value_or(""), has(host.failure));
        CHECK_THAT(finding.remedy.value_or(""), has(host.remedy));
    }
}

TEST_CASE("in a container on a host that restricts user namespaces, the remedy is a profile for the container") {
    MadeUpHost files;
    files.add("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", FileKind::Regular, "1\n");
    files.add(GENERATE("/.dockerenv", "/run/.containerenv"), FileKind::Regular, "");
    CHECK_THAT(diagnoseRuntime(Runtime::Native, "Permission denied", files).remedy.value_or(""),
               has("apparmor=sandboxd-container"));
}

TEST_CASE("each prefix has an AppArmor profile of its own, which matches no other path") {
    CHECK(apparmor::profileName("/opt/a.b") != apparmor::profileName("/opt/a/b"));
    CHECK_THAT(apparmor::profileText("/a*\"\n{b}"), has(R"("/a\052\042\012\173b\175/libexec/sandboxd/sandboxd-{)"));
}

TEST_CASE("where the host restricts user namespaces, a sandbox gets them only if its policy asks") {
    HostAbilities host = ableHost();
    host.restrictsUserNamespaces = GENERATE(false, true);
    const bool asks = GENERATE(false, true);
    Job job;
    job.request.command = {"true"};
    job.request.runtime = GENERATE(Runtime::Native, Runtime::Bwrap, Runtime::Unshare);
    job.loaded.policy.syscalls = {.profile = GENERATE(SyscallProfile::None, SyscallProfile::Default)};
    if (asks) {
        job.loaded.policy.syscalls.allow = {"unshare"};
    }
    LocalFiles files;
    const Plan plan = makePlan(job, host, {.home = "/nonexistent"}, files);
    CHECK(plan.blueprint.jail.denyUserNamespaces == (host.restrictsUserNamespaces && !asks));
    const auto tells = [](const std::string& caveat) { return caveat.find("user namespaces") != std::string::npos; };
    CHECK(std::ranges::any_of(plan.caveats, tells) == host.restrictsUserNamespaces);
}

TEST_CASE("doctor names a mechanism for every control of an able host") {
    const DoctorResult result = examined(ableHost());
    CHECK(result.ok);
    REQUIRE(result.controls.size() == enumNames<Control>().size());
    for (const Finding& control : result.controls) {
        CAPTURE(control.name);
        CHECK(control.works);
        CHECK_FALSE(control.mechanism.value_or("").empty());
    }
}

TEST_CASE("doctor judges each controller by itself") {
    HostAbilities host = ableHost();
    host.cpu = broken("delegation");
    const DoctorResult result = examined(host);
    CHECK(result.ok);
    CHECK(failing(result.controls) == std::vector<std::string>{"cpu: mend delegation"});
}

TEST_CASE("doctor fails without the default runtime, and not without bubblewrap") {
    HostAbilities host = ableHost();
    host.bwrap = missingBubblewrap();
    DoctorResult result = examined(host);
    CHECK(result.ok);
    CHECK(failing(result.runtimes) == std::vector<std::string>{"bwrap: sudo apt install bubblewrap"});
    CHECK(failing(result.controls).empty());

    host.native = {.name = "native", .reason = "broken", .remedy = "mend it"};
    result = examined(host);
    CHECK_FALSE(result.ok);
    CHECK(failing(result.controls).size() == result.controls.size());
}

TEST_CASE("doctor says what running as root weakens") {
    HostAbilities host = ableHost();
    CHECK(examined(host).host.at(0).works);
    host.realRoot = true;
    CHECK_THAT(examined(host).host.at(0).reason.value_or(""), has("owns root's files"));
}

TEST_CASE("a path is resolved as the kernel does it, with each link on the way noted") {
    const TempDir directory;
    const HostPath file = directory.write("real/file", "");
    directory.write("real/deep/other", "");
    std::filesystem::create_symlink("real/deep", directory / "link");
    std::filesystem::create_symlink("loop", directory / "loop");
    LocalFiles files;
    const HostFile found = files.inspect(directory / "link/../file");
    CHECK(found.path == std::filesystem::canonical(file));
    CHECK(found.links == std::vector{directory / "link"});
    CHECK(files.inspect(directory / "loop").error == ELOOP);
}

} // namespace
} // namespace sandboxd::test
