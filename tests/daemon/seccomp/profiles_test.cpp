#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/seccomp/filter.hpp"
#include "daemon/seccomp/syscall_table.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <random>

using namespace sandboxd;
using namespace sandboxd::test;

namespace {

/// Runs a filter as the kernel does to fill its cache: knowing only the architecture and the call's number. None if
/// the filter reads more.
std::optional<std::uint32_t> constantVerdict(const std::string& bytes, std::uint32_t number) {
    std::uint32_t value = 0;
    for (std::size_t next = 0; next < bytes.size() / sizeof(sock_filter); ++next) {
        sock_filter step{};
        std::memcpy(&step, &bytes[next * sizeof step], sizeof step);
        switch (step.code) {
        case BPF_RET | BPF_K:
            return step.k;
        case BPF_LD | BPF_W | BPF_ABS:
            if (step.k > offsetof(seccomp_data, arch)) {
                return std::nullopt;
            }
            value = step.k == offsetof(seccomp_data, nr) ? number : seccomp::nativeArchitecture();
            break;
        case BPF_JMP | BPF_JA:
            next += step.k;
            break;
        case BPF_JMP | BPF_JEQ:
            next += value == step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGE:
            next += value >= step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGT:
            next += value > step.k ? step.jt : step.jf;
            break;
        default:
            return std::nullopt;
        }
    }
    throw Error("the filter runs past its end");
}

std::optional<std::uint32_t> expectedVerdict(const seccomp::Rules& rules, const std::string& name) {
    if (name.empty() || (name == "clone3" && rules.denies(name))) {
        return SECCOMP_RET_ERRNO | ENOSYS;
    }
    if (name == "ioctl" || name == "seccomp" ||
        std::ranges::any_of(rules.argumentRules, [&](const auto* rule) { return rule->syscall == name; })) {
        return std::nullopt;
    }
    return rules.denies(name) ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_ALLOW;
}

} // namespace

TEST_CASE("under any policy each call number gets its rule's verdict, in a way that the kernel can cache") {
    const auto& names = seccomp::syscallNames();
    std::mt19937 random(7);
    const auto someNames = [&](std::size_t oneIn) {
        std::vector<std::string> chosen;
        std::ranges::copy_if(names, std::back_inserter(chosen),
                             [&](const std::string& name) { return !name.empty() && random() % oneIn == 0; });
        return chosen;
    };
    for (int round = 0; round < 60; ++round) {
        SyscallPolicy policy{.profile = static_cast<SyscallProfile>(round % 4),
                             .allow = someNames(1U << (random() % 10)),
                             .deny = someNames(1U << (random() % 10))};
        policy.deny.emplace_back("reboot");
        const auto filter = seccomp::compile(policy);
        std::vector<std::uint32_t> wrong;
        for (std::uint32_t number = 0; number < names.size(); ++number) {
            if (constantVerdict(filter.plain, number) != expectedVerdict(filter.rules, names[number])) {
                wrong.push_back(number);
            }
        }
        CAPTURE(round, wrong);
        CHECK(wrong.empty());
        CHECK(std::ranges::all_of(policy.deny, [&](const std::string& name) { return filter.rules.denies(name); }));
    }
}

TEST_CASE("a policy with nothing to filter has no filter and denies nothing") {
    const SyscallPolicy open{.profile = SyscallProfile::None, .allow = {"ptrace"}};
    CHECK(seccomp::compile(open).plain.empty());
    CHECK(seccomp::compile(open).observed.empty());
    CHECK(seccomp::deniedSyscalls(open).empty());
}

TEST_CASE("a plan lists denials by name and in words, and each says what lifts it") {
    const auto listed = [](const SyscallPolicy& policy) {
        return fmt::format("|{}|", fmt::join(seccomp::deniedSyscalls(policy), "|"));
    };
    CHECK_THAT(listed({}), has("|mount|") && has("|ioctl(TIOCSTI)|") && !has("clone") && !has("unshare"));
    CHECK_THAT(listed({.profile = SyscallProfile::Strict, .allow = {"mount"}}),
               has("|clone(new namespaces)|") && has("|clone3|") && !has("|mount|"));
    CHECK_THAT(listed({.profile = SyscallProfile::Custom, .allow = {"write", "read", "kill"}, .deny = {"kill"}}),
               has("|all except read write|"));
    CHECK(seccomp::allowEntryFor("ptrace") == "ptrace");
    CHECK(seccomp::allowEntryFor("clone(new namespaces)") == "clone");
    CHECK_FALSE(seccomp::allowEntryFor("ioctl(TIOCSTI)"));
    CHECK_FALSE(seccomp::allowEntryFor(seccomp::otherAbis));
}

TEST_CASE("filters are cached by policy and by whether groups are hidden") {
    const auto filter = seccomp::filterFor({});
    CHECK(filter == seccomp::filterFor({}));
    CHECK(filter->plain != seccomp::filterFor({}, true)->plain);
    CHECK(filter->plain != seccomp::filterFor({.allow = {"ptrace"}})->plain);
    CHECK(filter->plain != seccomp::filterFor({.deny = {"kill"}})->plain);
}

#ifdef __x86_64__
TEST_CASE("every name in a profile is a system call") {
    for (const auto& group : seccomp::groups()) {
        for (const std::string_view name : group.syscalls) {
            CAPTURE(name);
            CHECK((seccomp::syscallNumber(name) || name == "open_tree_attr")); // newer than some libseccomp
        }
    }
}
#endif

TEST_CASE("the manual lists each profile's groups and their reasons as the code has them") {
    const std::string page = readFile(sourceRoot() / "docs/syscalls.md");
    for (const SyscallProfile profile : {SyscallProfile::Default, SyscallProfile::Strict}) {
        std::string table = fmt::format("| group in `{}` | calls | why |\n| --- | --- | --- |\n", nameOf(profile));
        for (const auto& group : seccomp::groups()) {
            auto calls = group.syscalls;
            for (const auto& rule : group.argumentRules) {
                calls.push_back(rule.words);
            }
            if (group.profile == profile) {
                table += fmt::format("| {} | `{}` | {} |\n", group.name, fmt::join(calls, "`, `"), group.reason);
            }
        }
        CHECK_THAT(page, has(table + '\n'));
    }
    for (const auto& rule : seccomp::alwaysClosed()) {
        CHECK_THAT(page, has(fmt::format("`{}`", rule.words)));
    }
}
