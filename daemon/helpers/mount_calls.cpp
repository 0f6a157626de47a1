#include "daemon/helpers/mount_calls.hpp"

#include "common/sys/error.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

/// glibc wraps the mount calls only from 2.36 on.
template <typename... Arguments>
int mountCall(long number, Arguments... arguments) {
    return static_cast<int>(::syscall(number, arguments...));
}

void restrictMount(int mount, std::uint64_t attributes, unsigned flags) {
    mount_attr change{.attr_set = attributes};
    checked(mountCall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | flags, &change, sizeof change),
            "restrict the mount");
}

} // namespace

Fd copyTree(int source, std::uint64_t attributes) {
    Fd tree(checked(
        mountCall(SYS_open_tree, source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE),
        "copy the mount"));
    restrictMount(tree.get(), attributes, AT_RECURSIVE);
    return tree;
}

Fd newFileSystem(const char* type, const std::vector<std::string>& options, std::uint64_t attributes) {
    const Fd context(checked(mountCall(SYS_fsopen, type, FSOPEN_CLOEXEC), "mount", type));
    for (const std::string& option : options) {
        const std::size_t equals = option.find('=');
        const bool isFlag = equals == std::string::npos;
        checked(mountCall(SYS_fsconfig, context.get(), isFlag ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING,
                          option.substr(0, equals).c_str(), isFlag ? nullptr : &option[equals + 1], 0),
                "mount", type);
    }
    checked(mountCall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "mount", type);
    return Fd(checked(mountCall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, static_cast<unsigned>(attributes)),
                      "mount", type));
}

void attach(int tree, int mountPoint) {
    checked(mountCall(SYS_move_mount, tree, "", mountPoint, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
            "attach the mount");
}

void makeReadOnly(int mount) {
    restrictMount(mount, MOUNT_ATTR_RDONLY, 0);
}

void reconfigure(int mount) {
    const Fd context(checked(mountCall(SYS_fspick, mount, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH), "pick the mount"));
    checked(mountCall(SYS_fsconfig, context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0), "refresh the mount");
}

} // namespace sandboxd::jail
