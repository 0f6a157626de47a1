#include "daemon/git/git_sandbox.hpp"

#include "common/json/codec.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "common/text/prefix.hpp"
#include "common/text/text.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_messages.hpp"
#include "daemon/git/git_snapshot.hpp"
#include "daemon/tree/contents.hpp"
#include "daemon/tree/node.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sstream>
#include <system_error>
#include <unistd.h>

namespace sandboxd::files {
namespace {

constexpr std::chrono::minutes maxGitTime(15);
constexpr std::size_t maxAlternates = 32;

HostPath gitScratch(const HostPath& stateDirectory) {
    return stateDirectory / "git/scratch";
}

/// The system's own first: a workload may have written to other folders of the PATH.
HostPath findGit() {
    const auto found = ::access("/usr/bin/git", X_OK) == 0 ? HostPath("/usr/bin/git") : findProgram("git");
    const auto real = found ? canonicalIfExists(*found) : std::nullopt;
    if (!real) {
        throw Error("git is not installed", "install it, and try again");
    }
    return *real;
}

} // namespace

GitSandbox::GitSandbox(const HostPath& stateDirectory) : folder_(gitScratch(stateDirectory) / unguessableWord()) {
    ensureOwnDirectory(workFolder());
    ensureOwnDirectory(folder_ / "objects");
}

GitSandbox::~GitSandbox() {
    std::error_code ignored; // the next start tries again
    std::filesystem::remove_all(folder_, ignored);
}

void GitSandbox::sweep(const HostPath& stateDirectory) {
    std::error_code ignored;
    std::filesystem::remove_all(gitScratch(stateDirectory), ignored);
}

void GitSandbox::showHostObjects(const HostPath& objects, bool withAlternates) {
    const auto real = canonicalIfExists(objects);
    if (!real || real->filename() != "objects" || hostObjects_.size() >= maxAlternates ||
        std::ranges::find(hostObjects_, *real) != hostObjects_.end()) {
        return;
    }
    hostObjects_.push_back(*real);
    std::istringstream alternates(withAlternates ? readGitFile(*real / "info/alternates") : "");
    for (std::string line; std::getline(alternates, line);) {
        showHostObjects(*real / line);
    }
}

void GitSandbox::addRunObject(const std::string& path, int file) {
    const HostPath place = folder_ / "objects" / path;
    ::mkdir(place.parent_path().c_str(), 0700); // what follows names the cause of a failure
    if (::linkat(AT_FDCWD, procPath(file).c_str(), AT_FDCWD, place.c_str(), AT_SYMLINK_FOLLOW) < 0) {
        copyContents(file, openFile(place, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), statOf(file).st_size,
                     place.native());
    }
}

void GitSandbox::write(const char* name, std::string_view bytes) const {
    const HostPath path = workFolder() / name;
    writeAll(openFile(path, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), bytes, path.native());
}

std::string GitSandbox::read(const char* name) const {
    return readAll(openRegular(openFile(workFolder(), O_PATH | O_DIRECTORY).get(), name, Owner::Workload).get(), name,
                   maxGitSnapshotBytes);
}

std::vector<GitMount> GitSandbox::mounts(const HostPath& git) const {
    std::vector<HostPath> system{"/usr",       "/bin",      "/lib",         "/lib64",          "/nix/store",
                                 "/gnu/store", "/dev/null", "/dev/urandom", "/etc/ld.so.cache"};
    if (!isWithin(git.native(), "/usr")) {
        system.insert(system.end(), {git, git.parent_path().parent_path() / "lib"});
    }
    std::vector<GitMount> all;
    for (const HostPath& path : system) {
        if (canonicalIfExists(path)) {
            all.push_back({path, path});
        }
    }
    for (std::size_t index = 0; index < hostObjects_.size(); ++index) {
        all.push_back({hostObjects_[index], HostPath(gitHostObjects) / std::to_string(index)});
    }
    all.push_back({folder_ / "objects", gitRunObjects});
    all.push_back({workFolder(), gitWorkFolder, true});
    return all;
}

void GitSandbox::throwIfDiskIsFull(std::string_view said) const {
    for (const int code : {ENOSPC, EDQUOT}) {
        if (said.ends_with(std::generic_category().message(code)) ||
            (code == ENOSPC && said.ends_with("Out of diskspace"))) {
            throw SystemError(code, "work on git objects in", folder_.parent_path().native());
        }
    }
}

void GitSandbox::run(const char* job, const std::stop_token& stop) const {
    const Fd errors = memoryFile({});
    const HostPath git = findGit();
    const Fd root = memoryFile(dumpJson(toJson(mounts(git))));
    Process helper({.command = {installation::helper(gitHelperName), job, git},
                    .environment = std::vector<std::string>(),
                    .descriptors = {root.get(), -1, errors.get()}});
    bool inTime = false;
    {
        const std::stop_callback onStop(stop, [&] { helper.signal(SIGKILL); });
        pollfd end{.fd = helper.pidfd(), .events = POLLIN};
        inTime = TEMP_FAILURE_RETRY(::poll(&end, 1, std::chrono::milliseconds(maxGitTime).count())) > 0;
    }
    if (stop.stop_requested()) {
        throw Error("it was stopped");
    }
    if (!inTime) {
        throw Error(fmt::format("git took more than {} minutes", maxGitTime.count()));
    }
    if (const int status = helper.wait(); status != 0) {
        ::lseek(errors.get(), 0, SEEK_SET);
        std::string said = readAll(errors.get(), "what git said");
        said.erase(said.find_last_not_of('\n') + 1);
        throwIfDiskIsFull(said);
        throw Error(said.empty() ? fmt::format("{} ended with status {}", gitHelperName, status)
                                 : printable(prefixOf(said, 1000)));
    }
}

} // namespace sandboxd::files
