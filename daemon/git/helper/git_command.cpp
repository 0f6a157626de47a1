#include "daemon/git/helper/git_command.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "daemon/git/git_messages.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::git {
namespace {

constexpr std::size_t maxGitOutput = std::size_t{256} << 20;

constexpr const char* ownSettings = "[core]\n"
                                    "splitIndex = false\n"
                                    "untrackedCache = false\n"
                                    "protectNTFS = false\n"
                                    "fsync = none\n"
                                    "packedGitLimit = 512m\n"
                                    "packedGitWindowSize = 64m\n"
                                    "bigFileThreshold = 32m\n"
                                    "excludesFile = /tmp/excludes\n"
                                    "[pack]\n"
                                    "useBitmaps = false\n"
                                    "writeReverseIndex = false\n"
                                    "threads = 2\n"
                                    "[user]\n"
                                    "name = sandboxd\n"
                                    "email = sandboxd@localhost\n";

/// The first complaint names the cause. Those about the host's alternates are of our making.
std::string complaintIn(std::string_view said) {
    for (const auto line : records(said)) {
        if ((line.starts_with("error: ") || line.starts_with("fatal: ")) && line.find("alternate") == line.npos) {
            return std::string(line.substr(line.find(' ') + 1));
        }
    }
    return std::string(said.substr(0, 200));
}

} // namespace

Git::Git(std::string program, bool sha256)
    : program_(std::move(program)), sha256_(sha256), directory_(newDirectory("git")) {
    std::filesystem::create_directories(HostPath(checkedObjects) / "pack");
    std::filesystem::create_directories(scratchTree);
    std::error_code none;
    for (const auto& entry : std::filesystem::directory_iterator(files::gitHostObjects, none)) {
        hostObjects_ += entry.path().native() + ":";
    }
}

HostPath Git::newDirectory(std::string_view name) const {
    HostPath directory = HostPath("/tmp") / name;
    std::filesystem::remove_all(directory);
    std::filesystem::create_directories(directory / "refs");
    putFile(directory / "HEAD", "ref: refs/heads/none\n");
    putFile(directory / "config",
            std::string(ownSettings) +
                (sha256_ ? "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n" : ""));
    return directory;
}

void Git::setFile(const char* name, std::string_view bytes) const {
    putFile(directory_ / name, bytes);
}

bool Git::isId(std::string_view text) const {
    return text.size() == (sha256_ ? 64 : 40) && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::vector<std::string> Git::environmentFor(const Call& call) const {
    const bool onlyRun = call.objects == Objects::OnlyUnchecked;
    const std::string alternates =
        onlyRun ? "" : hostObjects_ + (call.objects == Objects::AlsoUnchecked ? files::gitRunObjects : "");
    auto variables = call.environment;
    variables.insert(variables.end(),
                     {"LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_FLUSH=0",
                      "GIT_DIR=" + call.index.value_or(directory_).native(),
                      fmt::format("GIT_WORK_TREE={}", scratchTree),
                      fmt::format("GIT_OBJECT_DIRECTORY={}", onlyRun ? files::gitRunObjects : checkedObjects),
                      "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + alternates});
    return variables;
}

std::optional<std::string> Git::ask(const Call& call) const {
    std::vector<std::string> command{program_};
    command.insert(command.end(), call.arguments.begin(), call.arguments.end());
    const Fd input = memoryFile(call.input);
    const Fd errors = memoryFile({});
    Pipe output = makePipe();
    Process process({.command = command,
                     .environment = environmentFor(call),
                     .descriptors = {input.get(), output.write.get(), errors.get()},
                     .directory = scratchTree});
    output.write.reset();
    std::string text = readAll(output.read.get(), "the output of git " + call.arguments.front(), maxGitOutput);
    const int status = process.wait();
    ::lseek(errors.get(), 0, SEEK_SET);
    const std::string said = readAll(errors.get(), "what git said", maxGitOutput);
    if (status > 1) {
        throw Error(said.empty() ? fmt::format("git {} ended with status {}", call.arguments.front(), status)
                                 : complaintIn(said));
    }
    return status == 0 ? std::optional(std::move(text)) : std::nullopt;
}

std::string Git::run(const Call& call) const {
    auto output = ask(call);
    if (!output) {
        throw Error(fmt::format("git {} failed", call.arguments.front()));
    }
    return std::move(*output);
}

std::vector<std::string_view> records(std::string_view text, char end) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        parts.push_back(text.substr(0, text.find(end)));
        text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
    }
    return parts;
}

void putFile(const HostPath& path, std::string_view bytes, mode_t mode) {
    std::filesystem::create_directories(path.parent_path());
    writeAll(openFile(path, O_WRONLY | O_CREAT | O_TRUNC, mode).get(), bytes, path.native());
}

} // namespace sandboxd::git
