#include "daemon/git/git_files.hpp"

#include "common/sys/file.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <cctype>
#include <fcntl.h>
#include <unistd.h>
#include <utility>

namespace sandboxd::files {
namespace {

class GitConfigParser {
public:
    explicit GitConfigParser(std::string_view text) : rest_(text) {}

    std::vector<GitSetting> parse() {
        std::vector<GitSetting> settings;
        std::string section;
        while (!rest_.empty()) {
            if (std::isalpha(static_cast<unsigned char>(rest_.front())) != 0) {
                std::string key = section + "." + word();
                rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
                if (rest_.starts_with('=')) {
                    take();
                    settings.push_back({std::move(key), value()});
                }
            } else if (const char letter = take(); letter == '[') {
                section = word();
                skipSubsection();
            } else if (letter == '#' || letter == ';') {
                skipLine();
            }
        }
        return settings;
    }

private:
    /// The end of the text reads as the end of a line, and so does CRLF.
    char take() {
        if (rest_.starts_with("\r\n")) {
            rest_.remove_prefix(1);
        }
        if (rest_.empty()) {
            return '\n';
        }
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        return letter;
    }

    void skipLine() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

    std::string word() {
        std::string text;
        while (!rest_.empty() &&
               (std::isalnum(static_cast<unsigned char>(rest_.front())) != 0 || rest_.front() == '-')) {
            text += static_cast<char>(std::tolower(static_cast<unsigned char>(take())));
        }
        return text;
    }

    void skipSubsection() {
        bool quoted = false;
        for (char letter = take(); letter != '\n' && (quoted || letter != ']'); letter = take()) {
            if (letter == '\\') {
                take();
            }
            quoted = quoted != (letter == '"');
        }
    }

    std::string value() {
        std::string text;
        std::string spaces;
        bool quoted = false;
        for (char letter = take(); letter != '\n'; letter = take()) {
            if (!quoted && (letter == '#' || letter == ';')) {
                skipLine();
            } else if (!quoted && std::isspace(static_cast<unsigned char>(letter)) != 0) {
                spaces += text.empty() ? "" : " ";
            } else {
                text += std::exchange(spaces, {});
                if (letter == '"') {
                    quoted = !quoted;
                } else {
                    text += letter == '\\' ? escape() : std::string(1, letter);
                }
            }
        }
        return text;
    }

    std::string escape() {
        switch (const char letter = take()) {
        case '\n':
            return "";
        case 'n':
            return "\n";
        case 't':
            return "\t";
        case 'b':
            return "\b";
        default:
            return {letter};
        }
    }

    std::string_view rest_;
};

} // namespace

std::vector<GitSetting> parseGitConfig(std::string_view text) {
    return GitConfigParser(text).parse();
}

std::string readGitFile(const HostPath& path) {
    struct stat status{};
    // The size also keeps out the files of /proc, some of which never end.
    if (::stat(path.c_str(), &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return {};
    }
    const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    return file ? readAll(file.get(), path.native()) : std::string();
}

std::optional<HostPath> followGitPointer(const HostPath& file, std::string_view prefix) {
    std::string text = readGitFile(file);
    text.erase(text.find_last_not_of("\r\n") + 1);
    if (text.size() <= prefix.size() || !text.starts_with(prefix)) {
        return std::nullopt;
    }
    return canonicalIfExists(file.parent_path() / text.substr(prefix.size()));
}

std::optional<HostPath> canonicalIfExists(const HostPath& path) {
    std::error_code failure;
    HostPath canonical = std::filesystem::canonical(path, failure);
    return failure ? std::nullopt : std::optional(std::move(canonical));
}

bool usesSha256(const HostPath& gitDirectory) {
    return std::ranges::any_of(parseGitConfig(readGitFile(gitDirectory / "config")), [](const GitSetting& setting) {
        return setting.key == "extensions.objectformat" && setting.value == "sha256";
    });
}

bool isGitDirectory(const HostPath& directory) {
    const auto has = [&](const char* name) { return ::access((directory / name).c_str(), F_OK) == 0; };
    return has("HEAD") && has("objects") && has("refs");
}

std::vector<std::string> namesIn(const HostPath& directory) {
    std::vector<std::string> names;
    if (Fd open(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); open) {
        for (auto& entry : readDirectory(std::move(open))) {
            names.push_back(std::move(entry.name));
        }
    }
    return names;
}

} // namespace sandboxd::files
