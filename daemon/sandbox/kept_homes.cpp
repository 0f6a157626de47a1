#include "daemon/sandbox/kept_homes.hpp"

#include "common/document/document.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/plan/plan.hpp"
#include "daemon/tree/tree.hpp"
#include "daemon/tree/whole_tree.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

namespace sandboxd {

Fd holdKeptHome(const HostPath& home) {
    ensureOwnDirectory(home.parent_path());
    ensureOwnDirectory(home);
    Fd held = openFile(home, O_RDONLY | O_DIRECTORY);
    checked(::flock(held.get(), LOCK_SH), "lock", home.native());
    if (::mkdirat(held.get(), "files", 0700) < 0 && errno != EEXIST) {
        throwErrno("create", (home / "files").native());
    }
    return held;
}

std::vector<KeptHome> listKeptHomes(const HostPath& stateDirectory, const std::optional<std::string>& only) {
    std::vector<KeptHome> homes;
    for (const std::string& name : files::namesIn(stateDirectory / keptHomesFolder)) {
        const HostPath path = stateDirectory / keptHomesFolder / name;
        const Fd folder(isId(name) ? ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1);
        if (!folder || only.value_or(name) != name) {
            continue;
        }
        KeptHome& home = homes.emplace_back(KeptHome{name, path / "files"});
        home.inUse = ::flock(folder.get(), LOCK_EX | LOCK_NB) < 0;
        ::flock(folder.get(), LOCK_UN);
        const files::Tree tree = files::listTree(folder.get(), {});
        for (const auto& [relative, node] : tree.nodes) {
            home.bytes += node.kind == files::FileKind::File ? node.bytes : 0;
        }
    }
    return homes;
}

void removeKeptHome(const HostPath& stateDirectory, const std::string& name) {
    const HostPath homes = stateDirectory / keptHomesFolder;
    const Fd folder(isId(name) ? ::open((homes / name).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1);
    if (!folder) {
        throw Error("there is no kept home " + document::cited(name), "see: sandboxctl home list");
    }
    if (::flock(folder.get(), LOCK_EX | LOCK_NB) < 0) {
        throw Error(fmt::format("the home \"{}\" is in use", name), "stop its sandboxes first; see: sandboxctl status");
    }
    // Under another name first, so that no run starts in a home that is half gone.
    const Fd parent = openFile(homes, O_RDONLY | O_DIRECTORY);
    const std::string doomed = ".removing-" + name;
    files::removeTree(parent.get(), doomed);
    checked(::renameat(parent.get(), name.c_str(), parent.get(), doomed.c_str()), "remove the home", name);
    files::removeTree(parent.get(), doomed);
}

} // namespace sandboxd
