#include "daemon/git/helper/tracked.hpp"

#include "common/sys/error.hpp"

#include <algorithm>

namespace sandboxd::git {
namespace {

/// For all files together, since each sandbox holds them in memory.
constexpr std::size_t maxTrackedBytes = 4 << 20;

/// Null if it is too large, or is among borrowed objects.
std::optional<std::string> blobWithin(const Git& git, const std::string& id, std::size_t room) {
    try {
        if (std::stoull(git.run({.arguments = {"cat-file", "-s", id}})) <= room) {
            return git.run({.arguments = {"cat-file", "blob", id}});
        }
        return std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace

files::GitTrackedReply findTracked(const Git& git, const files::GitTrackedRequest& request, const GitSnapshot& index) {
    Call list{.arguments = {"ls-files", "--stage", "--debug", "-z", "--"},
              .index = placeIndex(git, index, ""),
              .environment = {"GIT_LITERAL_PATHSPECS=1"}};
    list.arguments.insert(list.arguments.end(), request.paths.begin(), request.paths.end());
    const std::string listing = git.run(list);

    // Each entry is "MODE ID STAGE\tPATH\0", and then lines of its stat data, the last of which has the flags.
    files::GitTrackedReply reply;
    std::size_t room = maxTrackedBytes;
    for (std::string_view rest = listing; rest.find('\0') != std::string_view::npos;) {
        const std::string_view entry = rest.substr(0, rest.find('\0'));
        rest.remove_prefix(entry.size());
        const std::int64_t modified = std::stoll(std::string(rest.substr(rest.find("mtime:") + 6, 16)));
        rest.remove_prefix(std::min(rest.find('\n', rest.find("flags:")), rest.size() - 1) + 1);
        const auto words = records(entry.substr(0, entry.find('\t')), ' ');
        const bool plain = words.at(0).starts_with("100") && words.at(2) == "0";
        if (auto contents = plain ? blobWithin(git, std::string(words.at(1)), room) : std::nullopt) {
            room -= contents->size();
            reply.files.push_back({std::string(entry.substr(entry.find('\t') + 1)), std::move(*contents),
                                   words.at(0) == "100755", modified});
        }
    }
    return reply;
}

} // namespace sandboxd::git
