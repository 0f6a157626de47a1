#include "daemon/git/helper/confinement.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "daemon/helpers/isolation.hpp"
#include "daemon/helpers/mount_calls.hpp"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace sandboxd::git {
namespace {

void dieWith(const Fd& parent) {
    checked(::prctl(PR_SET_PDEATHSIG, SIGKILL), "follow the parent");
    if (pollfd ended{parent.get(), POLLIN, 0}; ::poll(&ended, 1, 0) != 0) {
        throw Error("the parent has ended");
    }
}

Fd treeOf(const files::GitMount& mount) {
    const Fd source = openFile(mount.host, O_PATH);
    const bool isDevice = S_ISCHR(statOf(source.get()).st_mode);
    return jail::copyTree(source.get(), isDevice         ? jail::deviceMount
                                        : mount.writable ? jail::writableMount
                                                         : jail::readOnlyMount);
}

void enterRootOf(const std::vector<files::GitMount>& mounts) {
    // The new root covers /tmp, where a source may lie.
    std::vector<Fd> trees;
    std::ranges::transform(mounts, std::back_inserter(trees), treeOf);
    const Fd root = jail::newFileSystem("tmpfs", {"mode=755"}, jail::writableMount);
    jail::attach(root.get(), openFile("/tmp", O_PATH | O_DIRECTORY).get());
    std::filesystem::create_directory("/tmp/tmp");
    for (std::size_t index = 0; index < mounts.size(); ++index) {
        const HostPath place = "/tmp" / mounts[index].inside.relative_path();
        if (S_ISDIR(statOf(trees[index].get()).st_mode)) {
            std::filesystem::create_directories(place);
        } else if (!std::filesystem::exists(place)) {
            std::filesystem::create_directories(place.parent_path());
            checked(::mknod(place.c_str(), S_IFREG | 0644, 0), "create", place.native());
        }
        jail::attach(trees[index].get(), openFile(place, O_PATH).get());
    }
    jail::enterRoot(root.get());
}

} // namespace

void confine(const std::vector<files::GitMount>& mounts) {
    const Fd daemon = openPidfd(::getppid());
    jail::enterUserNamespace(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP,
                             ::geteuid(), ::getegid());
    dieWith(daemon);
    jail::makeMountsPrivate();
    enterRootOf(mounts);
    jail::keepOnlyCapabilities(0);

    const Fd self = openPidfd(::getpid());
    if (const pid_t child = checked(::fork(), "start a process"); child != 0) {
        int status = 0;
        checked(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "wait");
        ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
    dieWith(self);
    checked(::setsid(), "start a session");
    checked(::chdir(files::gitWorkFolder), "enter", files::gitWorkFolder);
}

} // namespace sandboxd::git
