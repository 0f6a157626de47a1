#include "common/learn/learn.hpp"

#include "common/learn/draft.hpp"
#include "common/policy/catalog.hpp"
#include "common/policy/names.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {
namespace learn {
namespace {

constexpr std::size_t maxRunsNamed = 10;

void introduce(Draft& draft, const Runs& runs, const Policy& base) {
    draft.say({}, fmt::format("Learned from {} run{}, starting from the policy {}:", runs.size(),
                              runs.size() == 1 ? "" : "s", base.id));
    for (const evidence::Record* run : std::span(runs).first(std::min(runs.size(), maxRunsNamed))) {
        draft.say({}, fmt::format("  {} ({}): {}", run->runId, nameOf(run->status),
                                  document::cited(shellWords(run->workload.command))));
    }
    draft.say({}, "It grants whatever the workload tried, so read it before you trust it.");
    if (std::ranges::any_of(runs, [](const auto* run) { return run->status != evidence::Status::Completed; })) {
        draft.say({}, "A run that did not complete may need more than it got to ask for: run it and learn again.");
    }
    if (std::ranges::any_of(runs, [](const auto* run) { return run->omitted.violations > 0; })) {
        draft.say({}, "The evidence kept only some of the violations, so others may remain.");
    }
}

void learnSyscalls(Draft& draft, const Runs& runs) {
    std::map<std::string, std::uint64_t> denials;
    for (const evidence::Record* run : runs) {
        for (const evidence::Violation& violation : run->violations) {
            if (violation.control == Control::Syscalls) {
                // "socket(AF_ALG)" is lifted by its call's name, if by anything.
                const std::size_t end = violation.allowWith ? violation.target.find('(') : std::string::npos;
                denials[violation.target.substr(0, end)] += violation.count;
            }
        }
    }
    SyscallPolicy& syscalls = draft.policy.syscalls;
    for (const auto& [name, count] : denials) {
        if (!document::isSyscall(name)) {
            draft.say("syscalls.profile", fmt::format("No policy can allow {}.", document::cited(name)));
            continue;
        }
        if (std::erase(syscalls.deny, name) != 0) {
            draft.say("syscalls.deny", name + " was taken off this list.");
        }
        if (syscalls.profile != SyscallProfile::None && std::ranges::count(syscalls.allow, name) == 0) {
            syscalls.allow.push_back(name);
            draft.say("syscalls.allow", fmt::format("{} was tried {} time{}.", name, count, count == 1 ? "" : "s"));
        }
    }
}

void learnEnforcement(Draft& draft, const Runs& runs) {
    std::set<Control> required;
    std::vector<std::string> lacking;
    for (const Control control : possibleControls(draft.policy)) {
        const auto had = [&](const auto* run) {
            return std::ranges::count(run->policy.effectiveControls, control) > 0;
        };
        if (std::ranges::all_of(runs, had)) {
            required.insert(control);
        } else {
            lacking.push_back(nameOf(control));
        }
    }
    draft.policy.enforcement = {Enforcement::Strict, required};
    draft.say("enforcement.mode", "Nothing starts if a required control is missing.");
    draft.say("enforcement.requiredControls",
              lacking.empty()
                  ? "These were effective in every run."
                  : fmt::format("Not effective in every run, so not required: {}.", fmt::join(lacking, ", ")));
}

} // namespace
} // namespace learn

std::string learnPolicy(const Policy& base, std::span<const evidence::Record> records, const std::string& id) {
    if (!isId(id)) {
        throw Error(document::cited(id) + " is not an id", "use up to 64 lower-case letters, digits and hyphens");
    }
    learn::Runs runs;
    for (const evidence::Record& record : records) {
        if (record.status != evidence::Status::Blocked) {
            runs.push_back(&record);
        }
    }
    if (runs.empty()) {
        throw Error("there is nothing to learn from, since no run started",
                    "name one that did; `sandboxctl evidence list` shows them");
    }
    learn::Draft draft{base, {}};
    draft.policy.id = id;
    draft.policy.description = "Learned from runs under " + base.id;
    learn::introduce(draft, runs, base);
    draft.say("filesystem", "Evidence does not show which paths, variables and devices were used, so those are kept.");
    learn::learnNetwork(draft, runs);
    learn::learnLimits(draft, runs);
    learn::learnSyscalls(draft, runs);
    learn::learnEnforcement(draft, runs);
    return policyToCommentedYaml(draft.policy, draft.comments);
}

} // namespace sandboxd
