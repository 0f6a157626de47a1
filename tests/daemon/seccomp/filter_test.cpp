#include "common/sys/error.hpp"
#include "common/sys/process.hpp"
#include "daemon/seccomp/syscall_table.hpp"
#include "tests/daemon/seccomp/filtered_child.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <cerrno>
#include <csignal>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::test;
using seccomp::compile;

namespace {

using Counts = std::map<std::string, int>;

const SyscallPolicy defaultProfile;
const SyscallPolicy strictProfile{.profile = SyscallProfile::Strict};
/// What the probing child itself needs, sanitizers included, and `ioctl` and `seccomp`.
const SyscallPolicy customProfile{
    .profile = SyscallProfile::Custom,
    .allow = {"sendmsg", "close", "exit_group", "brk", "mmap", "munmap", "sigaltstack", "getpid", "ioctl", "seccomp"}};
constexpr unsigned long upperHalf = 1UL << 32;

int traceMe() {
    return errorOf(::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr));
}

int askForParent() {
    return errorOf(::syscall(SYS_getppid));
}

int cloneIntoUserNamespace() {
    const long child = ::syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        ::_exit(0);
    }
    return errorOf(child < 0 ? child : ::wait(nullptr));
}

int installListener() {
    sock_filter allow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
    const sock_fprog program{1, &allow};
    return errorOf(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
}

/// The probe gives `unfiltered` without a filter, and EPERM under both forms, where it is reported once as `name`.
void checkDenied(const SyscallPolicy& policy, const Probe& probe, const std::string& name, int unfiltered = 0) {
    CAPTURE(name);
    REQUIRE(probeUnder("", probe) == unfiltered);
    const auto filter = compile(policy);
    CHECK(probeUnder(filter.plain, probe) == EPERM);
    const auto report = observe(filter, probe);
    CHECK(report.result == EPERM);
    CHECK(report.denials == Counts{{name, 1}});
}

void checkPasses(const SyscallPolicy& policy, const Probe& probe) {
    const auto report = observe(compile(policy), probe);
    CHECK(report.result == probeUnder("", probe));
    CHECK(report.denials.empty());
}

} // namespace

TEST_CASE("a profile denies its calls, allow lifts them, and deny wins") {
    checkDenied(defaultProfile, traceMe, "ptrace");
    checkDenied(strictProfile, traceMe, "ptrace");
    checkPasses({.allow = {"ptrace"}}, traceMe);
    checkDenied({.allow = {"ptrace"}, .deny = {"ptrace"}}, traceMe, "ptrace");
    checkDenied({.profile = SyscallProfile::None, .deny = {"getppid"}}, askForParent, "getppid");
    checkPasses({.profile = SyscallProfile::None, .deny = {"getppid"}}, traceMe);
}

TEST_CASE("custom passes only what allow lists") {
    checkDenied(customProfile, askForParent, "getppid");
    SyscallPolicy wider = customProfile;
    wider.allow.emplace_back("getppid");
    checkPasses(wider, askForParent);
    wider.deny = {"getppid"};
    checkDenied(wider, askForParent, "getppid");
}

TEST_CASE("strict denies new namespaces, and default does not") {
    const auto unshareUser = [] { return errorOf(::unshare(CLONE_NEWUSER)); };
    SKIP_UNLESS(probeUnder("", unshareUser) == 0, "user namespaces are off");
    checkDenied(strictProfile, unshareUser, "unshare");
    checkDenied(strictProfile, cloneIntoUserNamespace, "clone(new namespaces)");
    checkPasses(defaultProfile, unshareUser);
    checkPasses(defaultProfile, cloneIntoUserNamespace);
    checkPasses({.profile = SyscallProfile::Strict, .allow = {"clone"}}, cloneIntoUserNamespace);
}

TEST_CASE("clone3 is ENOSYS and no violation where it is denied or clone is filtered, and threads still start") {
    const auto clone3 = [] { return errorOf(::syscall(SYS_clone3, nullptr, 0)); };
    SKIP_UNLESS(probeUnder("", clone3) == EINVAL, "this host has no clone3");
    checkPasses(defaultProfile, clone3);
    for (const auto& policy :
         {strictProfile, customProfile, SyscallPolicy{.deny = {"clone3"}}, SyscallPolicy{.deny = {"clone"}},
          SyscallPolicy{.profile = SyscallProfile::Strict, .allow = {"clone3"}}}) {
        const auto report = observe(compile(policy), clone3);
        CHECK(report.result == ENOSYS);
        CHECK(report.denials.empty());
    }
    checkPasses(strictProfile, [] {
        std::thread([] {}).join();
        return 0;
    });
}

TEST_CASE("strict denies rare socket families, and keeps the usual ones") {
    // No kernel has this family, so the probe loads no module; the kernel's own answer shows that it got there.
    const auto rare = [] { return errorOf(::socket(1000, SOCK_DGRAM, 0)); };
    checkDenied(strictProfile, rare, "socket(rare families)", EAFNOSUPPORT);
    checkPasses(defaultProfile, rare);
    checkPasses({.profile = SyscallProfile::Strict, .allow = {"socket"}}, rare);
    for (const int family : {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK}) {
        checkPasses(strictProfile, [=] { return errorOf(::socket(family, SOCK_DGRAM, 0)); });
    }
}

TEST_CASE("typing into a terminal is closed under every filter, whatever the request's upper half") {
    const auto request = [](unsigned long code) { return [=] { return errorOf(::syscall(SYS_ioctl, -1, code, "")); }; };
    for (const auto& policy : {SyscallPolicy{.allow = {"ioctl"}}, customProfile}) {
        checkDenied(policy, request(TIOCSTI), "ioctl(TIOCSTI)", EBADF);
        checkDenied(policy, request(TIOCSTI | upperHalf), "ioctl(TIOCSTI)", EBADF);
        checkDenied(policy, request(TIOCLINUX), "ioctl(TIOCLINUX)", EBADF);
        checkPasses(policy, request(TIOCGWINSZ));
    }
    CHECK(observe(compile(defaultProfile), request(TIOCSTI), Listener::LetsThrough).result == EPERM);
}

TEST_CASE("with the listener gone a denied call still fails, and the workload cannot listen in its place") {
    REQUIRE(probeUnder(compile({.profile = SyscallProfile::None}, true).plain, installListener) == 0);
    const auto filter = compile(defaultProfile);
    CHECK(probeUnder(filter.plain, installListener) == EPERM);
    CHECK(observe(filter, installListener, Listener::LetsThrough).result == EPERM);
    CHECK(observe(filter, installListener, Listener::IsGone).result == ENOSYS);
    CHECK(observe(filter, traceMe, Listener::IsGone).result == ENOSYS);
}

#ifdef __x86_64__
TEST_CASE("the 32-bit ABI is no way round, not even while learning") {
    const auto getpid32 = [] {
        int result = 20;
        asm volatile("int $0x80" : "+a"(result) : : "memory", "r8", "r9", "r10", "r11");
        return result < 0 ? -result : 0;
    };
    SKIP_UNLESS(probeUnder("", getpid32) == 0, "this kernel runs no 32-bit calls");
    checkDenied(defaultProfile, getpid32, std::string(seccomp::otherAbis));
    CHECK(observe(compile(defaultProfile), getpid32, Listener::LetsThrough).result == EPERM);
    CHECK(probeUnder(compile({.profile = SyscallProfile::None}, true).plain, getpid32) == 0);
}

TEST_CASE("the x32 ABI is no way round") {
    const auto getpidX32 = [] { return errorOf(::syscall(SYS_getpid | __X32_SYSCALL_BIT)); };
    const int unfiltered = probeUnder("", getpidX32);
    SKIP_UNLESS(unfiltered != EPERM, "an outer filter already denies x32");
    checkDenied(defaultProfile, getpidX32, std::string(seccomp::otherAbis), unfiltered);
}
#endif

TEST_CASE("a call that the kernel has and libseccomp does not know is ENOSYS") {
    // Calls since Linux 6.10 that do nothing with these arguments: mseal, getxattrat, file_getattr.
    int tried = 0;
    for (const std::size_t number : {462U, 464U, 468U}) {
        const auto probe = [=] { return errorOf(::syscall(static_cast<long>(number), -1, 0, -1, 0, 0, 0)); };
        if (seccomp::syscallNames()[number].empty() && probeUnder("", probe) != ENOSYS) {
            ++tried;
            const auto report = observe(compile(defaultProfile), probe);
            CHECK(report.result == ENOSYS);
            CHECK(report.denials.empty());
        }
    }
    SKIP_UNLESS(tried > 0, "libseccomp is as new as this kernel");
}

TEST_CASE("while learning, a denied call is counted and carried out") {
    const auto report = observe(compile(customProfile), askForParent, Listener::LetsThrough);
    CHECK(report.result == 0);
    CHECK(report.denials == Counts{{"getppid", 1}});
}

TEST_CASE("a denied execve fails without waiting for a listener") {
    const auto execute = [] { return errorOf(::execl("/bin/true", "true", nullptr)); };
    REQUIRE(probeUnder("", execute) == 0);
    CHECK(observe(compile({.deny = {"execve"}}), execute, Listener::IsGone).result == EPERM);
}

TEST_CASE("every denial of many threads at once is answered and counted") {
    constexpr int threadCount = 100;
    constexpr int each = 50;
    const auto report = observe(compile({.deny = {"getppid"}}), [] {
        std::vector<std::jthread> threads(threadCount);
        for (auto& thread : threads) {
            thread = std::jthread([] {
                for (int call = 0; call < each; ++call) {
                    askForParent();
                }
            });
        }
        return 0;
    });
    CHECK(report.result == 0);
    CHECK(report.denials == Counts{{"getppid", threadCount * each}});
}

TEST_CASE("denied calls that signals withdraw never pass, and do not stall the server") {
    const auto report = observe(compile({.deny = {"getppid"}}), [] {
        struct sigaction action{};
        action.sa_handler = [](int) {};
        ::sigaction(SIGUSR1, &action, nullptr);
        const std::jthread interrupter([target = ::pthread_self()](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
                ::pthread_kill(target, SIGUSR1);
                std::this_thread::sleep_for(std::chrono::microseconds(10));
            }
        });
        for (int call = 0; call < 2000; ++call) {
            if (askForParent() == 0) {
                return 1;
            }
        }
        return 0;
    });
    CHECK(report.result == 0);
}

TEST_CASE("hidden groups make getgroups report none under any policy that lets it pass") {
    // A negative size is an error whatever the caller's groups, so only the filter can make it 0.
    const auto countGroups = [] { return ::syscall(SYS_getgroups, -1, nullptr) == 0 ? 0 : errno; };
    CHECK(probeUnder(compile(defaultProfile).plain, countGroups) == EINVAL);
    CHECK(probeUnder(compile(defaultProfile, true).plain, countGroups) == 0);
    CHECK(probeUnder(compile({.profile = SyscallProfile::None}, true).plain, countGroups) == 0);
    CHECK(probeUnder(compile({.deny = {"getgroups"}}, true).plain, countGroups) == EPERM);
}

TEST_CASE("real programs work under default and strict, and meet no denial") {
    const std::map<std::string, std::string> jobs{
        {"gcc", "echo 'int main(void){return 0;}' >a.c && gcc -O2 a.c && ./a.out"},
        {"git", "git init -q . && git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m a"},
        {"python3", "python3 -c 'import multiprocessing as m, socket; socket.if_nameindex(); "
                    "assert m.Pool(2).map(abs, [-1]) == [1]'"},
        {"node", R"(node -e 'require("os").networkInterfaces();)"
                 R"(require("child_process").execSync("true"); require("fs").promises.readdir(".")')"},
        {"java", "java -version 2>/dev/null"}};
    for (const auto& job : jobs) {
        DYNAMIC_SECTION(job.first) {
            SKIP_UNLESS(findProgram(job.first), job.first + " is not installed");
            for (const auto& policy : {defaultProfile, strictProfile}) {
                const TempDir folder;
                auto report = observe(compile(policy, true), [&] {
                    checked(::chdir(folder.path().c_str()), "enter", folder.path().native());
                    return errorOf(::execl("/bin/sh", "sh", "-c", job.second.c_str(), nullptr));
                });
                report.denials.erase("io_uring_setup"); // libuv tries it, and does without
                CHECK(report.result == 0);
                CHECK(report.denials.empty());
            }
        }
    }
}
