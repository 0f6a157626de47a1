#include "daemon/seccomp/profiles.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::seccomp {
namespace {

bool isListed(const std::vector<std::string>& list, std::string_view name) {
    return std::ranges::find(list, name) != list.end();
}

Rules profileRules(const SyscallPolicy& policy) {
    Rules rules;
    if (policy.profile == SyscallProfile::Custom) {
        rules.onlyNamesPass = true;
        rules.names.insert(policy.allow.begin(), policy.allow.end());
        return rules;
    }
    for (const Group& group : groups()) {
        if (group.profile > policy.profile) {
            continue;
        }
        for (const std::string_view name : group.syscalls) {
            if (!isListed(policy.allow, name)) {
                rules.names.emplace(name);
            }
        }
        for (const ArgumentRule& rule : group.argumentRules) {
            if (!isListed(policy.allow, rule.syscall) && !isListed(policy.deny, rule.syscall)) {
                rules.argumentRules.push_back(&rule);
            }
        }
    }
    return rules;
}

} // namespace

bool ArgumentRule::matches(std::uint32_t value) const {
    const bool found = std::ranges::any_of(values, [&](std::uint32_t listed) {
        return test == Test::HasAnyBitOf ? (value & listed) != 0 : value == listed;
    });
    return found != (test == Test::IsNoneOf);
}

Rules rulesOf(const SyscallPolicy& policy) {
    Rules rules = profileRules(policy);
    const auto deny = [&](const std::string& name) {
        if (rules.onlyNamesPass) {
            rules.names.erase(name);
        } else {
            rules.names.insert(name);
        }
    };
    std::ranges::for_each(policy.deny, deny);
    // clone3 keeps its flags in memory, where no filter can read them.
    if (isListed(policy.deny, "clone") ||
        std::ranges::any_of(rules.argumentRules, [](const ArgumentRule* rule) { return rule->syscall == "clone"; })) {
        deny("clone3");
    }
    return rules;
}

std::vector<std::string> deniedSyscalls(const SyscallPolicy& policy) {
    const Rules rules = rulesOf(policy);
    if (!rules.deniesAnything()) {
        return {};
    }
    std::vector<std::string> denied;
    if (rules.onlyNamesPass) {
        denied.push_back(rules.names.empty() ? "all" : fmt::format("all except {}", fmt::join(rules.names, " ")));
    } else {
        denied.assign(rules.names.begin(), rules.names.end());
    }
    for (const ArgumentRule* rule : rules.argumentRules) {
        denied.emplace_back(rule->words);
    }
    for (const ArgumentRule& rule : alwaysClosed()) {
        denied.emplace_back(rule.words);
    }
    denied.emplace_back(otherAbis);
    return denied;
}

std::optional<std::string> allowEntryFor(std::string_view denial) {
    if (denial == otherAbis || denial == unknownSyscall ||
        std::ranges::find(alwaysClosed(), denial, &ArgumentRule::words) != alwaysClosed().end()) {
        return std::nullopt;
    }
    return std::string(denial.substr(0, denial.find('(')));
}

} // namespace sandboxd::seccomp
