#include "daemon/definitions/stored_secret.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fcntl.h>
#include <fmt/format.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxSecretBytes = 64 << 10;

/// What an editor adds is not part of the secret.
std::string withoutEditorsMarks(std::string text) {
    if (constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF"; text.starts_with(byteOrderMark)) {
        text.erase(0, byteOrderMark.size());
    }
    boost::replace_all(text, "\r\n", "\n");
    std::ranges::replace(text, '\r', '\n');
    boost::trim(text);
    return text;
}

std::optional<std::string> storedSecret(const std::string& name) {
    const HostPath path = user_paths::secrets() / name;
    if (std::error_code unreadable; !std::filesystem::exists(path, unreadable)) {
        return std::nullopt;
    }
    const auto refuse = [&](const char* fault, const std::string& remedy) {
        throw Error(fmt::format("the secret in {} {}", path.native(), fault), remedy);
    };
    const Fd file = openFile(path, O_RDONLY | O_NONBLOCK);
    const mode_t mode = statOf(file.get()).st_mode;
    if (!S_ISREG(mode)) {
        refuse("is not a file", "put a file there that holds only the value");
    }
    if ((mode & (S_IRWXG | S_IRWXO)) != 0) {
        refuse("is open to other users", "run: chmod 600 " + path.native());
    }
    std::string value = withoutEditorsMarks(readAll(file.get(), path.native(), maxSecretBytes));
    if (value.empty()) {
        refuse("is empty", "write the value into it, or remove it");
    }
    if (value.find('\0') != std::string::npos || toUtf8(value) != value) {
        refuse("is not UTF-8 text", "save it as UTF-8, and encode a binary key as base64");
    }
    return value;
}

} // namespace

Variables findSecrets(const std::vector<std::string>& names, const Variables& given) {
    Variables secrets;
    for (const std::string& name : names) {
        if (const auto found = given.find(name); found != given.end()) {
            secrets.insert(*found);
        } else if (auto stored = storedSecret(name)) {
            secrets.emplace(name, std::move(*stored));
        }
    }
    return secrets;
}

} // namespace sandboxd
