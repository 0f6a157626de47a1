#include "daemon/git/git_tracked.hpp"

#include "common/json/codec.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/git/git_sandbox.hpp"
#include "daemon/tree/node.hpp"

#include <fcntl.h>

namespace sandboxd::files {

GitSnapshot readIndexFiles(const HostPath& gitDirectory) {
    GitSnapshot index;
    for (const auto& name : namesIn(gitDirectory)) {
        if (name == "index" || name.starts_with("sharedindex.")) {
            index[name] = readAll(openRegular(openFile(gitDirectory, O_PATH).get(), name, Owner::Host).get(), name,
                                  maxGitSnapshotBytes);
        }
    }
    return index;
}

std::vector<TrackedFile> trackedFiles(const HostPath& stateDirectory, const HostPath& gitDirectory,
                                      const HostPath& objects, const std::vector<std::string>& paths) {
    const GitSnapshot index = readIndexFiles(gitDirectory);
    GitSandbox sandbox(stateDirectory);
    sandbox.showHostObjects(objects, false);
    sandbox.write("request", dumpJson(toJson(GitTrackedRequest{usesSha256(objects.parent_path()), paths})));
    sandbox.write("sides", encodeSnapshots({&index}));
    sandbox.run("tracked", {});
    return fromJson<GitTrackedReply>(parseJson(sandbox.read("reply"))).files;
}

} // namespace sandboxd::files
