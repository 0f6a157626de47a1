#include "common/sys/path.hpp"

#include "common/sys/error.hpp"

#include <algorithm>

namespace sandboxd {

bool isWithin(std::string_view path, std::string_view directory) {
    return path.starts_with(directory) &&
           (directory == "/" || path.size() == directory.size() || path[directory.size()] == '/');
}

std::string_view pathBelow(std::string_view path, std::string_view directory) {
    return path.substr(std::min(path.size(), directory == "/" ? 1 : directory.size() + 1));
}

SandboxPath::SandboxPath(std::string_view text) : text_() {
    if (!text.starts_with('/')) {
        throw Error("\"" + std::string(text) + "\" is not an absolute path", "start it with /");
    }
    if (text.find('\0') != std::string_view::npos) {
        throw Error("a path cannot hold a NUL byte");
    }
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view part = rest.substr(0, rest.find('/'));
        rest.remove_prefix(std::min(rest.size(), part.size() + 1));
        if (part == "..") {
            throw Error("\"" + std::string(text) + "\" holds \"..\"", "write the path without it");
        }
        if (!part.empty() && part != ".") {
            text_.append("/").append(part);
        }
    }
    if (text_.empty()) {
        text_ = "/";
    }
}

bool SandboxPath::isWithin(const SandboxPath& directory) const {
    return sandboxd::isWithin(text_, directory.text_);
}

SandboxPath SandboxPath::operator/(std::string_view relative) const {
    return SandboxPath(text_ + '/' + std::string(relative));
}

} // namespace sandboxd
