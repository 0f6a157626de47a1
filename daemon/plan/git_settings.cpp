#include "daemon/plan/git_settings.hpp"

#include <cctype>
#include <sstream>

namespace sandboxd {
namespace {

/// The lines that set user.name and user.email, as they are: git itself undoes their quoting.
std::string identityIn(const std::string& config) {
    std::string identity;
    bool inUser = false;
    std::istringstream lines(config);
    for (std::string line; std::getline(lines, line);) {
        std::string bare;
        for (const char letter : line) {
            if (const auto byte = static_cast<unsigned char>(letter); std::isgraph(byte) != 0) {
                bare += static_cast<char>(std::tolower(byte));
            }
        }
        if (bare.starts_with('[')) {
            inUser = bare.starts_with("[user]");
        } else if (inUser && (bare.starts_with("name=") || bare.starts_with("email=")) && !bare.ends_with('\\')) {
            identity += line + '\n';
        }
    }
    return identity;
}

std::string ignorePatternFor(const std::string& path) {
    std::string pattern = "/";
    for (const char letter : path) {
        if (std::string_view("\\*?[ ").find(letter) != std::string_view::npos) {
            pattern += '\\';
        }
        pattern += letter;
    }
    return pattern + '\n';
}

} // namespace

void planGitSettings(PlanBuilder& builder, const HostPath& project) {
    if (builder.policy.filesystem.root != RootKind::Ephemeral || !builder.files.inspect(project / ".git").exists()) {
        return;
    }
    std::string config = "[core]\nexcludesFile = /etc/gitignore\n[user]\n";
    for (const char* file : {".config/git/config", ".gitconfig"}) {
        config += identityIn(builder.files.contents(builder.own.home / file));
    }
    std::string ignored;
    for (const std::string& path : builder.policy.filesystem.hide) {
        ignored += ignorePatternFor(path);
    }
    builder.layout.put(madeUp(EntryKind::File, "/etc/gitconfig", config));
    builder.layout.put(madeUp(EntryKind::File, "/etc/gitignore", ignored));
}

} // namespace sandboxd
