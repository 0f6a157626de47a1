#include "common/policy/path_patterns.hpp"

#include "common/document/document.hpp"

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <fnmatch.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxPatternBytes = 1024;
constexpr std::string_view anyDirectories = "**";

std::vector<std::string> componentsOf(std::string_view path) {
    std::vector<std::string> components;
    boost::split(components, path, [](char letter) { return letter == '/'; });
    std::erase_if(components, [](const std::string& component) { return component.empty() || component == "."; });
    return components;
}

} // namespace

void PathPatterns::check(std::string_view pattern) {
    if (pattern.size() > maxPatternBytes) {
        throw Error("the pattern is longer than the limit of 1024 bytes");
    }
    const std::string_view path = pattern.substr(pattern.starts_with('!') ? 1 : 0);
    const std::vector<std::string> components = componentsOf(path);
    if (components.empty() || path.starts_with("~/") || std::ranges::count(components, "..") != 0) {
        throw Error(document::cited(pattern) + " matches nothing within the project",
                    "write it relative to the project, with no \"..\"");
    }
    if (const std::size_t brace = path.find('{'); brace != std::string_view::npos &&
                                                  path.find(',', brace) != std::string_view::npos &&
                                                  (brace == 0 || path[brace - 1] != '\\')) {
        throw Error(document::cited(pattern) + " has braces, which are not expanded",
                    "write one pattern for each choice, or \\{ for the brace itself");
    }
}

std::string PathPatterns::literal(std::string_view path) {
    std::string pattern = "/";
    for (const char letter : path) {
        if (std::string_view("\\*?[ ").find(letter) != std::string_view::npos) {
            pattern += '\\';
        }
        pattern += letter == '\n' || letter == '\r' ? '?' : letter; // a line of .gitignore cannot hold these
    }
    return pattern;
}

PathPatterns::PathPatterns(const std::vector<std::string>& patterns, Case letterCase)
    : flags_(letterCase == Case::Ignored ? FNM_CASEFOLD : 0) {
    for (const std::string& pattern : patterns) {
        add(pattern);
    }
}

void PathPatterns::add(std::string_view pattern) {
    const bool negated = pattern.starts_with('!');
    pattern.remove_prefix(negated ? 1 : 0);
    std::vector<std::string> globs = componentsOf(pattern);
    if (globs.empty()) {
        return;
    }
    if (pattern.find('/') >= pattern.size() - 1) {
        globs.emplace(globs.begin(), anyDirectories);
    }
    if (globs.back() == anyDirectories) {
        globs.emplace_back("*");
    }
    byNameAlone_ = byNameAlone_ && globs.size() == 2 && globs.front() == anyDirectories;
    const auto first = static_cast<std::uint32_t>(steps_.size());
    for (std::string& glob : globs) {
        steps_.push_back({std::move(glob), false, negated, pattern.ends_with('/')});
    }
    steps_.back().last = true;
    reach(top_, first);
}

// Steps are reached in their order, so a progress stays sorted and free of repeats.
void PathPatterns::reach(Progress& progress, std::uint32_t step) const {
    for (bool skippable = true; skippable; ++step) {
        if (progress.empty() || progress.back() < step) {
            progress.push_back(step);
        }
        skippable = steps_[step].glob == anyDirectories;
    }
}

bool PathPatterns::accepts(const Step& step, const char* name) const {
    return ::fnmatch(step.glob.c_str(), name, flags_) == 0;
}

bool PathPatterns::matches(const Progress& directory, const char* name, bool isDirectory) const {
    bool matched = false;
    for (const std::uint32_t index : directory) {
        const Step& step = steps_[index];
        if (step.last && step.negated == matched && (isDirectory || !step.directoryOnly) && accepts(step, name)) {
            matched = !step.negated;
        }
    }
    return matched;
}

PathPatterns::Progress PathPatterns::enter(const Progress& directory, const char* name) const {
    Progress below;
    for (const std::uint32_t index : directory) {
        const Step& step = steps_[index];
        if (step.glob == anyDirectories) {
            reach(below, index);
        } else if (!step.last && accepts(step, name)) {
            reach(below, index + 1);
        }
    }
    const bool hopeless = std::ranges::all_of(below, [&](std::uint32_t index) { return steps_[index].negated; });
    return hopeless ? Progress() : below;
}

bool PathPatterns::covers(std::string_view path, bool isDirectory) const {
    const std::vector<std::string> names = componentsOf(path);
    Progress progress = top_;
    for (const std::string& name : names) {
        if (matches(progress, name.c_str(), isDirectory || &name != &names.back())) {
            return true;
        }
        progress = enter(progress, name.c_str());
    }
    return false;
}

bool PathPatterns::mayMatch(const char* name) const {
    return std::ranges::any_of(steps_,
                               [&](const Step& step) { return step.last && !step.negated && accepts(step, name); });
}

} // namespace sandboxd
