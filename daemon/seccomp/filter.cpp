#include "daemon/seccomp/filter.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/seccomp/syscall_table.hpp"

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <map>
#include <mutex>
#include <seccomp.h>
#include <tuple>
#include <unistd.h>

// A filter is a short preface of ours, then libseccomp's search by call number. The preface has what libseccomp cannot
// say: ranges of numbers, and exceptions to a call that an allow-list passes. Arguments are read only after the number
// matched, so the kernel caches the verdict of every other call that passes, and runs no filter for it.
namespace sandboxd::seccomp {
namespace {

using Program = std::vector<sock_filter>;

/// Stands for a denial until `withMarksAs` gives it its form.
constexpr std::uint32_t denialMark = SCMP_ACT_ERRNO(4000);
/// The same for a call that is allowed, and that a listener should hear of first.
constexpr std::uint32_t heededMark = SCMP_ACT_ERRNO(4001);

sock_filter loadWord(std::size_t offset) {
    return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
}

sock_filter jumpIf(unsigned test, std::uint32_t value, std::size_t skipIfTrue, std::size_t skipIfFalse) {
    return {static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), static_cast<std::uint8_t>(skipIfTrue),
            static_cast<std::uint8_t>(skipIfFalse), value};
}

sock_filter returning(std::uint32_t action) {
    return {BPF_RET | BPF_K, 0, 0, action};
}

/// No policy can name a call that libseccomp does not know. On ENOSYS, programs fall back to an older one.
void refuseUnknownCalls(Program& program) {
    const auto& names = syscallNames();
    program.push_back(loadWord(offsetof(seccomp_data, nr)));
    for (std::uint32_t number = 0; number < names.size(); ++number) {
        const std::uint32_t first = number;
        while (number < names.size() && names[number].empty()) {
            ++number;
        }
        if (number > first) {
            program.push_back(jumpIf(BPF_JGE, first, 0, 2));
            program.push_back(jumpIf(BPF_JGE, number, 1, 0));
            program.push_back(returning(SCMP_ACT_ERRNO(ENOSYS)));
        }
    }
}

void denyByArgument(Program& program, const ArgumentRule& rule) {
    const auto number = syscallNumber(rule.syscall);
    if (!number) {
        throw Error("libseccomp does not know the system call " + std::string(rule.syscall));
    }
    program.push_back(loadWord(offsetof(seccomp_data, nr)));
    program.push_back(jumpIf(BPF_JEQ, *number, 0, rule.values.size() + 2));
    program.push_back(loadWord(offsetof(seccomp_data, args) + (rule.argument * sizeof(std::uint64_t))));
    const unsigned test = rule.test == ArgumentRule::Test::HasAnyBitOf ? BPF_JSET : BPF_JEQ;
    std::size_t testsLeft = rule.values.size();
    for (const std::uint32_t value : rule.values) {
        --testsLeft;
        program.push_back(rule.test == ArgumentRule::Test::IsNoneOf
                              ? jumpIf(test, value, testsLeft + 1, 0)
                              : jumpIf(test, value, testsLeft, testsLeft == 0 ? 1 : 0));
    }
    program.push_back(returning(denialMark));
}

Program prefaceOf(const Rules& rules) {
    Program checks;
    refuseUnknownCalls(checks);
    for (const ArgumentRule& rule : alwaysClosed()) {
        denyByArgument(checks, rule);
    }
    for (const ArgumentRule* rule : rules.argumentRules) {
        denyByArgument(checks, *rule);
    }
    Program program{loadWord(offsetof(seccomp_data, arch)), jumpIf(BPF_JEQ, nativeArchitecture(), 1, 0),
                    returning(denialMark)};
    program.insert(program.end(), checks.begin(), checks.end());
    return program;
}

std::uint32_t actionOf(const Rules& rules, std::string_view name, bool hideGroups, Heeded heeded) {
    if (!rules.denies(name)) {
        if ((heeded.renames && isRename(name)) || (heeded.socketCalls && isSocketCall(name))) {
            return heededMark;
        }
        return hideGroups && name == "getgroups" ? SCMP_ACT_ERRNO(0) : SCMP_ACT_ALLOW;
    }
    if (name == "clone3") { // on any other answer, glibc does not fall back to clone
        return SCMP_ACT_ERRNO(ENOSYS);
    }
    return name == "execve" || name == "exit" || name == "exit_group" ? SCMP_ACT_ERRNO(EPERM) : denialMark;
}

void checkLibseccomp(int result) {
    if (result < 0) {
        throw SystemError(-result, "compile the system call filter");
    }
}

Program searchByNumber(const Rules& rules, bool hideGroups, Heeded heeded) {
    static std::mutex libraryState;
    const std::scoped_lock lock(libraryState);
    const std::uint32_t otherwise = rules.onlyNamesPass ? denialMark : SCMP_ACT_ALLOW;
    const std::unique_ptr<void, void (*)(scmp_filter_ctx)> context(::seccomp_init(otherwise), ::seccomp_release);
    checkLibseccomp(context ? 0 : -ENOMEM);
    // This also covers x32, which shares its architecture's value with x86-64.
    checkLibseccomp(::seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH,
                                       rules.deniesAnything() ? denialMark : SCMP_ACT_ALLOW));
    // On each load the kernel runs the filter for every call number, so a tree is cheaper than a long list.
    constexpr std::size_t longList = 16;
    checkLibseccomp(::seccomp_attr_set(context.get(), SCMP_FLTATR_CTL_OPTIMIZE, rules.names.size() > longList ? 2 : 1));
    int number = 0;
    for (const std::string& name : syscallNames()) {
        if (const auto action = actionOf(rules, name, hideGroups, heeded); action != otherwise) {
            checkLibseccomp(::seccomp_rule_add_array(context.get(), action, number, 0, nullptr));
        }
        ++number;
    }
    const Fd file = memoryFile("");
    checkLibseccomp(::seccomp_export_bpf(context.get(), file.get()));
    checked(::lseek(file.get(), 0, SEEK_SET), "rewind the system call filter");
    const std::string bytes = readAll(file.get(), "the system call filter");
    Program program(bytes.size() / sizeof(sock_filter));
    checkLibseccomp(program.empty() ? -EIO : 0);
    std::memcpy(program.data(), bytes.data(), program.size() * sizeof(sock_filter));
    return program;
}

std::string withMarksAs(std::uint32_t denial, std::uint32_t heeded, Program program) {
    for (sock_filter& instruction : program) {
        if (instruction.code == (BPF_RET | BPF_K) && (instruction.k == denialMark || instruction.k == heededMark)) {
            instruction.k = instruction.k == denialMark ? denial : heeded;
        }
    }
    return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

} // namespace

bool isRename(std::string_view name) {
    return name == "rename" || name == "renameat" || name == "renameat2";
}

bool isSocketCall(std::string_view name) {
    return name == "connect" || name == "bind";
}

Filter compile(const SyscallPolicy& policy, bool hideGroups, Heeded heeded) {
    Filter filter{.rules = rulesOf(policy)};
    if (!filter.rules.deniesAnything() && !hideGroups && !heeded.socketCalls) {
        return filter;
    }
    Program program = filter.rules.deniesAnything() ? prefaceOf(filter.rules) : Program();
    const Program search = searchByNumber(filter.rules, hideGroups, heeded);
    program.insert(program.end(), search.begin(), search.end());
    filter.observed = withMarksAs(SECCOMP_RET_USER_NOTIF, SECCOMP_RET_USER_NOTIF, program);
    filter.plain = withMarksAs(SCMP_ACT_ERRNO(EPERM), SCMP_ACT_ALLOW, program);
    return filter;
}

std::shared_ptr<const Filter> filterFor(const SyscallPolicy& policy, bool hideGroups, Heeded heeded) {
    constexpr std::size_t capacity = 64;
    auto key =
        std::make_tuple(policy.profile, policy.allow, policy.deny, hideGroups, heeded.renames, heeded.socketCalls);
    static std::mutex mutex;
    static std::map<decltype(key), std::shared_ptr<const Filter>> cache;
    const std::scoped_lock lock(mutex);
    if (const auto found = cache.find(key); found != cache.end()) {
        return found->second;
    }
    if (cache.size() >= capacity) {
        cache.clear();
    }
    return cache.emplace(std::move(key), std::make_shared<const Filter>(compile(policy, hideGroups, heeded)))
        .first->second;
}

} // namespace sandboxd::seccomp
