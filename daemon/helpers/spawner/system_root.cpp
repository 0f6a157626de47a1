#include "daemon/helpers/spawner/system_root.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/helpers/helper.hpp"
#include "daemon/helpers/isolation.hpp"
#include "daemon/helpers/mount_calls.hpp"
#include "daemon/helpers/spawner/child.hpp"
#include "daemon/helpers/spawner/root_builder.hpp"
#include "daemon/helpers/spawner/stage.hpp"
#include "daemon/helpers/system_entries.hpp"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>

namespace sandboxd::jail {
namespace {

/// Leaves this process in it, and returns its mount namespace.
Fd buildSystemRoot(const JailSpec& spec) {
    enterStagingNamespaces();
    Fd mounts = openFile("/proc/self/ns/mnt", O_RDONLY);
    buildRoot({.root = systemEntries(spec.root), .scratchBytes = leastBytesPerFile});
    // It lasts, so it must not keep the host's other file systems busy.
    enterRoot(openFile(stagedRoot, O_PATH | O_DIRECTORY).get());
    return mounts;
}

void enterSystemRoot(int mounts) {
    const Fd owner(checked(::ioctl(mounts, NS_GET_USERNS), "find the system root's user namespace"));
    checked(::setns(owner.get(), CLONE_NEWUSER), "enter the system root's user namespace");
    checked(::setns(mounts, CLONE_NEWNS), "enter the system root");
}

} // namespace

std::vector<Fd> cloneSystemRoot(const JailSpec& spec) {
    const Message given = expect(MessageType::SystemRoot);
    Fd built;
    std::vector<Fd> trees;
    // A mount can be cloned only from inside its namespace, and there is no way back out of a user namespace.
    runWithOwnCredentials([&] {
        if (given.descriptors.empty()) {
            built = buildSystemRoot(spec);
        } else {
            enterSystemRoot(given.descriptors.front().get());
        }
        for (const char* directory : systemDirectories) {
            trees.push_back(copyTree(openFile(directory, O_PATH | O_DIRECTORY).get(), deviceMount));
        }
    });
    report(MessageType::SystemRootCloned, 0, 0, built ? std::vector{built.get()} : std::vector<int>());
    return trees;
}

} // namespace sandboxd::jail
