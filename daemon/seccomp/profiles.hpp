#pragma once

#include "common/policy/policy.hpp"

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// What a policy denies, as data. This needs neither libseccomp nor the loop.
namespace sandboxd::seccomp {

/// Denies a call by one argument. Only its low 32 bits count, as the kernel ignores the rest of each of these.
struct ArgumentRule {
    enum class Test { IsOneOf, IsNoneOf, HasAnyBitOf };

    std::string_view syscall;
    /// How plans and violations name it.
    std::string_view words;
    unsigned argument = 0;
    Test test = Test::IsOneOf;
    std::vector<std::uint32_t> values;

    [[nodiscard]] bool matches(std::uint32_t value) const;
};

struct Group {
    /// The mildest profile that denies it.
    SyscallProfile profile = SyscallProfile::Default;
    std::string_view name;
    std::string_view reason;
    std::vector<std::string_view> syscalls;
    std::vector<ArgumentRule> argumentRules;
};

const std::vector<Group>& groups();

/// Closed under every policy that filters anything, like the other ABIs. No `allow` lifts them.
const std::vector<ArgumentRule>& alwaysClosed();
inline constexpr std::string_view otherAbis = "other ABIs (32-bit calls)";

/// A policy with its profile, `allow` and `deny` worked out.
struct Rules {
    /// Whether `names` are all that pass, or all that are denied. A denied clone3 answers ENOSYS.
    bool onlyNamesPass = false;
    std::set<std::string, std::less<>> names;
    /// The profile's, for calls that otherwise pass.
    std::vector<const ArgumentRule*> argumentRules;

    [[nodiscard]] bool denies(std::string_view syscall) const { return names.contains(syscall) != onlyNamesPass; }
    [[nodiscard]] bool deniesAnything() const { return onlyNamesPass || !names.empty() || !argumentRules.empty(); }
};

Rules rulesOf(const SyscallPolicy& policy);

/// For plans: names, and in words what is not a whole call. Empty when the policy filters nothing.
std::vector<std::string> deniedSyscalls(const SyscallPolicy& policy);

/// The entry of `syscalls.allow` that lifts a denial as `serveDenials` names it. None if nothing can.
std::optional<std::string> allowEntryFor(std::string_view denial);
inline constexpr std::string_view unknownSyscall = "unknown system calls";

} // namespace sandboxd::seccomp
