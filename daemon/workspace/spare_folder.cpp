#include "daemon/workspace/spare_folder.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/node.hpp"
#include "daemon/tree/whole_tree.hpp"

#include <cstdio>
#include <fcntl.h>

namespace sandboxd::files {
namespace {

constexpr const char* spareFolders = "spare";

void removeIfPossible(const HostPath& folder) {
    try {
        removeTree(openFile(folder.parent_path(), O_PATH | O_DIRECTORY).get(), folder.filename());
    } catch (const Error&) {
        return; // the next sweep tries again
    }
}

} // namespace

SpareFolder::SpareFolder(const HostPath& stateDirectory) : folder_(stateDirectory / spareFolders / unguessableWord()) {
    ensureOwnDirectory(folder_.path());
}

SpareFolder::~SpareFolder() {
    removeIfPossible(folder_.path());
}

void SpareFolder::moveTo(const HostPath& place) const {
    checked(::rename(folder_.path().c_str(), place.c_str()), "create", place.native());
}

void SpareFolder::sweep(const HostPath& stateDirectory) {
    removeIfPossible(stateDirectory / spareFolders);
}

} // namespace sandboxd::files
