#include "daemon/git/helper/ignore.hpp"

#include "daemon/git/helper/index.hpp"

#include <set>

namespace sandboxd::git {
namespace {

/// Paths are relative to the scratch tree. "./" keeps git from reading a colon at the start as magic.
std::set<std::string, std::less<>> ignoredAmong(const Git& git, const std::set<std::string_view>& paths) {
    std::set<std::string, std::less<>> ignored;
    const auto listing =
        git.ask({.arguments = {"check-ignore", "--no-index", "--stdin", "-z"}, .input = listed(paths, '\0', "./")})
            .value_or("");
    for (const auto path : records(listing, '\0')) {
        ignored.emplace(path.substr(2));
    }
    return ignored;
}

} // namespace

files::GitIgnoreReply findIgnored(const Git& git, const files::GitIgnoreRequest& request, const GitSnapshot& index,
                                  const GitSnapshot& patterns) {
    putFile("/tmp/excludes", request.excludes);
    for (const auto& [path, text] : patterns) {
        putFile(HostPath(scratchTree) / path, text);
    }
    const Index tracked = Index::read(git, index, "", Objects::Checked);

    // Level by level, so that nothing below an ignored directory is asked about. Deep trees take the rest in one go.
    constexpr int levelsAskedAlone = 4;
    files::GitIgnoreReply reply{std::vector<std::size_t>(request.paths.size())};
    std::vector<std::size_t> reached(request.paths.size());
    for (int level = 0; level <= levelsAskedAlone; ++level) {
        std::set<std::string_view> asked;
        std::vector<std::pair<std::size_t, std::string_view>> questions;
        for (std::size_t number = 0; number < request.paths.size(); ++number) {
            const std::string_view path = request.paths[number];
            while (reply.lengths[number] == 0 && reached[number] < path.size()) {
                const auto part = path.substr(0, path.find('/', reached[number]));
                reached[number] = part.size() + 1;
                if (std::error_code ignored; asked.insert(part).second && part != path) {
                    std::filesystem::create_directories(HostPath(scratchTree) / part, ignored);
                }
                questions.emplace_back(number, part);
                if (level < levelsAskedAlone) {
                    break;
                }
            }
        }
        if (asked.empty()) {
            break;
        }
        const auto ignored = ignoredAmong(git, asked);
        for (const auto& [number, part] : questions) {
            if (reply.lengths[number] == 0 && ignored.contains(part) && tracked[request.paths[number]].stages.empty()) {
                reply.lengths[number] = part.size();
            }
        }
    }
    return reply;
}

} // namespace sandboxd::git
