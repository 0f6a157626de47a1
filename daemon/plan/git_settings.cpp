// What git is told inside: the caller's harmless settings, and to leave hidden files alone. The rest of the caller's
// config stays out, since it may hold tokens.

#include "common/policy/path_patterns.hpp"
#include "daemon/plan/plan_builder.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr const char* gitFilesInside = "/run/sandbox/git";

/// None of these names a program, a file or a server. As git prints them, in lower case.
constexpr std::array harmlessGitKeys{"user.name",
                                     "user.email",
                                     "user.useconfigonly",
                                     "author.name",
                                     "author.email",
                                     "committer.name",
                                     "committer.email",
                                     "init.defaultbranch",
                                     "core.autocrlf",
                                     "core.eol",
                                     "core.safecrlf",
                                     "core.whitespace",
                                     "core.quotepath",
                                     "core.abbrev",
                                     "core.commentchar",
                                     "color.ui",
                                     "commit.cleanup",
                                     "commit.verbose",
                                     "diff.algorithm",
                                     "diff.colormoved",
                                     "diff.context",
                                     "diff.mnemonicprefix",
                                     "diff.noprefix",
                                     "diff.renames",
                                     "log.date",
                                     "merge.conflictstyle",
                                     "merge.ff",
                                     "pull.ff",
                                     "pull.rebase",
                                     "push.default",
                                     "rebase.autosquash",
                                     "rebase.autostash",
                                     "rebase.updaterefs",
                                     "rerere.enabled",
                                     "status.showuntrackedfiles",
                                     "branch.sort",
                                     "tag.sort",
                                     "i18n.commitencoding",
                                     "i18n.logoutputencoding",
                                     "filter.lfs.required"};

/// As `git lfs install` writes them.
constexpr std::array lfsCommands{"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs smudge --skip -- %f",
                                 "git-lfs filter-process", "git-lfs filter-process --skip"};

std::string gitQuoted(std::string text) {
    boost::replace_all(text, "\\", "\\\\");
    boost::replace_all(text, "\"", "\\\"");
    boost::replace_all(text, "\n", "\\n");
    return '"' + text + '"';
}

std::string gitLine(const std::string& key, const std::string& value) {
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    return fmt::format("[{}{}]\n\t{} = {}\n", key.substr(0, first),
                       first == last ? "" : ' ' + gitQuoted(key.substr(first + 1, last - first - 1)),
                       key.substr(last + 1), gitQuoted(value));
}

class GitFiles {
public:
    explicit GitFiles(PlanBuilder& builder) : builder_(builder) {}

    void takeCallersSettings() {
        const std::string xdg = callerVariable(builder_.job, "XDG_CONFIG_HOME");
        const HostPath home = callerHome(builder_);
        const HostPath folder = (xdg.starts_with('/') ? HostPath(xdg) : home / ".config") / "git";
        const bool all = builder_.policy.process.callerSettings;
        std::map<std::string, HostPath> named{{"core.excludesfile", folder / "ignore"},
                                              {"core.attributesfile", folder / "attributes"}};
        for (const auto& [key, value] : callersSettings(home, folder)) {
            const bool lfs = (key == "filter.lfs.clean" || key == "filter.lfs.smudge" || key == "filter.lfs.process") &&
                             std::ranges::count(lfsCommands, value) != 0;
            if (named.contains(key)) {
                named[key] = value.starts_with("~/") ? home / value.substr(2) : HostPath(value);
            } else if (all ? lfs || std::ranges::count(harmlessGitKeys, key) != 0
                           : key == "user.name" || key == "user.email") {
                config_ += gitLine(key, value);
            }
        }
        if (all) {
            ignored_ = trustedContents(named["core.excludesfile"]);
            attributes_ = trustedContents(named["core.attributesfile"]);
            config_ += pointToFiles("");
        }
    }

    /// Only for the project's repositories: a test suite may make its own.
    void guardProject(const HostPath& project) {
        for (const std::string& path : builder_.hiddenInWorkTrees) {
            const std::string pattern = PathPatterns::literal(path);
            ignored_ += pattern + '\n';
            const std::string word = boost::replace_all_copy(pattern, "\\ ", "[[:space:]]");
            attributes_ += fmt::format("{0} filter=sandboxd-hidden\n{0}/** filter=sandboxd-hidden\n", word);
        }
        // Owners and inodes differ from those in the host's index, and git would read every file again for that.
        std::string config = gitLine("core.checkStat", "minimal");
        if (!builder_.hiddenInWorkTrees.empty()) {
            // Adding one yields what the index has already, or fails.
            config += pointToFiles("project-") + gitLine("filter.sandboxd-hidden.clean", "git cat-file blob :%f") +
                      gitLine("filter.sandboxd-hidden.smudge", "cat") +
                      gitLine("filter.sandboxd-hidden.required", "true");
        }
        const std::string file = put("project-config", config);
        std::vector<HostPath> directories = builder_.repository.outside;
        directories.push_back(project);
        for (const HostPath& directory : directories) {
            for (const char* below : {"", "/"}) {
                config_ += gitLine(fmt::format("includeIf.gitdir:{}{}.path",
                                               PathPatterns::literal(directory.relative_path().native()), below),
                                   file);
            }
        }
    }

    void finish() {
        if (builder_.policy.filesystem.root != RootKind::Ephemeral) {
            builder_.variables["GIT_CONFIG_SYSTEM"] =
                put("config", gitLine("include.path", "/etc/gitconfig") + config_);
            return;
        }
        builder_.layout.put(madeUp(EntryKind::File, "/etc/gitconfig", config_));
        // A git that was built for another prefix looks elsewhere.
        if (builder_.policy.filesystem.toolchains == Toolchains::Caller) {
            builder_.variables["GIT_CONFIG_SYSTEM"] = "/etc/gitconfig";
        }
    }

private:
    GitSettings callersSettings(const HostPath& home, const HostPath& folder) {
        const HostPath global = callerVariable(builder_.job, "GIT_CONFIG_GLOBAL");
        std::vector<HostPath> configs{"/etc/gitconfig", folder / "config", home / ".gitconfig"};
        if (global.is_absolute()) {
            configs = {configs.front(), global};
        }
        std::erase_if(configs, [this](const HostPath& path) { return !isTrustedFile(path); });
        if (configs.empty()) {
            return {};
        }
        std::string includes;
        for (const HostPath& path : configs) {
            includes += gitLine("include.path", path);
        }
        auto settings = builder_.files.gitSettings(includes, home, builder_.project.value_or("/"));
        if (!settings) {
            builder_.notice("your git settings stay out, since git could not read them; see: git config --list");
        }
        return settings.value_or(GitSettings());
    }

    /// A dotfile repository may be the project, so what counts is that no link leads out of one.
    bool isTrustedFile(const HostPath& path) {
        const HostFile file = path.is_absolute() ? builder_.files.inspect(path) : HostFile();
        return file.kind == FileKind::Regular && std::ranges::none_of(file.links, [this](const HostPath& link) {
                   return builder_.isUntrusted({.path = link});
               });
    }

    std::string trustedContents(const HostPath& path) {
        return isTrustedFile(path) ? builder_.files.contents(path) + '\n' : "";
    }

    std::string put(const std::string& name, const std::string& contents) {
        std::string path = fmt::format("{}/{}", gitFilesInside, name);
        builder_.layout.put(madeUp(EntryKind::File, path, contents));
        return path;
    }

    std::string pointToFiles(const std::string& prefix) {
        return (ignored_.empty() ? "" : gitLine("core.excludesFile", put(prefix + "ignore", ignored_))) +
               (attributes_.empty() ? "" : gitLine("core.attributesFile", put(prefix + "attributes", attributes_)));
    }

    PlanBuilder& builder_;
    std::string config_;
    std::string ignored_;
    std::string attributes_;
};

} // namespace

void planGitSettings(PlanBuilder& builder) {
    const bool mayCommit =
        builder.project && builder.policy.filesystem.project != ProjectMode::ReadOnly &&
        (!builder.hiddenInWorkTrees.empty() || builder.files.inspect(*builder.project / ".git").exists());
    if (!mayCommit && !builder.policy.process.callerSettings) {
        return;
    }
    GitFiles files(builder);
    files.takeCallersSettings();
    if (mayCommit) {
        files.guardProject(*builder.project);
    }
    files.finish();
}

} // namespace sandboxd
