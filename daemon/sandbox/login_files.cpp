#include "daemon/sandbox/login_files.hpp"

#include "common/evidence/sha256.hpp"
#include "common/json/json.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/sandbox/kept_homes.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <fmt/format.h>
#include <optional>
#include <sys/file.h>
#include <unistd.h>
#include <utility>

namespace sandboxd {
namespace {

constexpr std::size_t maxTokenFileBytes = 256 << 10;

struct TokenFile {
    std::optional<std::string> bytes;
    std::pair<time_t, long> modified;

    /// Empty for a file that is absent.
    [[nodiscard]] std::string digest() const { return bytes ? sha256Hex(*bytes) : ""; }
};

Fd filesOfHome(const HostPath& home) {
    return openFile(home / "files", O_RDONLY | O_DIRECTORY);
}

TokenFile readTokenFile(const HostPath& home, const std::string& path) {
    try {
        const Fd file = openBeneath(filesOfHome(home).get(), path, O_RDONLY | O_NONBLOCK);
        const struct stat status = statOf(file.get());
        if (!S_ISREG(status.st_mode)) {
            throw Error("it is not a regular file");
        }
        return {readAll(file.get(), path, maxTokenFileBytes), {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
    } catch (const SystemError& error) {
        if (error.code() != ENOENT) {
            throw;
        }
        return {};
    }
}

void putTokenFile(const HostPath& home, const HostPath& path, const std::optional<std::string>& bytes) {
    Fd folder = filesOfHome(home);
    for (const HostPath& step : path.parent_path()) {
        ::mkdirat(folder.get(), step.c_str(), 0700);
        folder = openBeneath(folder.get(), step, O_RDONLY | O_DIRECTORY);
    }
    if (!bytes) {
        checked(::unlinkat(folder.get(), path.filename().c_str(), 0), "remove", path.native());
        return;
    }
    // Written where no workload can reach it.
    const HostPath staged = home / "login.new";
    replaceFile(staged, *bytes);
    checked(::renameat(AT_FDCWD, staged.c_str(), folder.get(), path.filename().c_str()), "write", path.native());
}

bool mentionsAny(const Json& json, const std::vector<std::string>& words) {
    if (!json.is_structured()) {
        return json.is_string() && std::ranges::count(words, json.get<std::string>()) != 0;
    }
    for (const auto& entry : json.items()) {
        if (std::ranges::count(words, entry.key()) != 0 || mentionsAny(entry.value(), words)) {
            return true;
        }
    }
    return false;
}

Json tokenJson(const std::string& bytes) {
    try {
        return parseJson(bytes);
    } catch (const Error&) {
        throw Error("it is not JSON"); // the parser's message may quote the token
    }
}

std::string notedDigest(const HostPath& note) {
    return ::access(note.c_str(), F_OK) == 0 ? readFile(note) : "";
}

} // namespace

LoginFiles::LoginFiles(SharedLogin login, HostPath home)
    : login_(std::move(login)),
      home_(std::move(home)),
      common_(home_.parent_path() / login_.home),
      held_(holdKeptHome(common_)) {}

/// It holds the digest of what both sides had when they were last equal.
HostPath LoginFiles::noteOf(const std::string& file) const {
    return home_ / ("login-" + sha256Hex(login_.home + '/' + file).substr(0, 16));
}

std::vector<std::string> LoginFiles::exchange() {
    std::vector<std::string> notices;
    for (const std::string& file : login_.files) {
        try {
            exchangeFile(file, notices);
        } catch (const Error& error) {
            notices.push_back(fmt::format("~/{} is not shared with \"{}\": {}", file, login_.home, error.what()));
        }
    }
    std::erase_if(notices, [this](const std::string& notice) { return !told_.insert(notice).second; });
    return notices;
}

void LoginFiles::exchangeFile(const std::string& file, std::vector<std::string>& notices) const {
    const Fd turn = openFile(common_ / "login.lock", O_RDWR | O_CREAT, 0600);
    checked(TEMP_FAILURE_RETRY(::flock(turn.get(), LOCK_EX)), "lock", common_.native());
    const TokenFile own = readTokenFile(home_, file);
    const TokenFile common = readTokenFile(common_, file);
    const std::string before = notedDigest(noteOf(file));
    if (own.bytes == "") {
        return; // it is being written
    }
    const bool changedHere = own.digest() != before && (common.digest() == before || own.modified > common.modified);
    if (own.bytes != common.bytes && !changedHere) {
        putTokenFile(home_, file, common.bytes);
    } else if (own.bytes != common.bytes) {
        if (own.bytes && !login_.exceptWith.empty() && mentionsAny(tokenJson(*own.bytes), login_.exceptWith)) {
            throw Error("it holds an entry that filesystem.login.exceptWith names");
        }
        putTokenFile(common_, file, own.bytes);
        notices.push_back(fmt::format("~/{} was {}, also for the other homes that share \"{}\"", file,
                                      own.bytes ? "written" : "removed", login_.home));
    }
    if (const std::string now = (changedHere ? own : common).digest(); now != before) {
        replaceFile(noteOf(file), now);
    }
}

void LoginFiles::withdraw() const {
    for (const std::string& file : login_.files) {
        try {
            const TokenFile own = readTokenFile(home_, file);
            if (own.bytes && own.digest() == notedDigest(noteOf(file))) {
                // The note goes first, or a crash in between would look like a logout.
                replaceFile(noteOf(file), "");
                putTokenFile(home_, file, std::nullopt);
            }
        } catch (const Error&) {
            continue; // `exchange` has said what is wrong with it
        }
    }
}

} // namespace sandboxd
