#include "daemon/helpers/mount_calls.hpp"

#include "common/sys/error.hpp"

#include <fcntl.h>

namespace sandboxd::jail {
namespace {

void restrictMount(int mount, std::uint64_t attributes, unsigned flags) {
    mount_attr change{.attr_set = attributes};
    checked(::mount_setattr(mount, "", AT_EMPTY_PATH | flags, &change, sizeof change), "restrict the mount");
}

} // namespace

Fd copyTree(int source, std::uint64_t attributes) {
    Fd tree(checked(::open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE),
                    "copy the mount"));
    restrictMount(tree.get(), attributes, AT_RECURSIVE);
    return tree;
}

Fd newFileSystem(const char* type, const std::vector<std::string>& options, std::uint64_t attributes) {
    const Fd context(checked(::fsopen(type, FSOPEN_CLOEXEC), "mount", type));
    for (const std::string& option : options) {
        const std::size_t equals = option.find('=');
        const bool isFlag = equals == std::string::npos;
        checked(::fsconfig(context.get(), isFlag ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING,
                           option.substr(0, equals).c_str(), isFlag ? nullptr : &option[equals + 1], 0),
                "mount", type);
    }
    checked(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "mount", type);
    return Fd(checked(::fsmount(context.get(), FSMOUNT_CLOEXEC, static_cast<unsigned>(attributes)), "mount", type));
}

void attach(int tree, int mountPoint) {
    checked(::move_mount(tree, "", mountPoint, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
            "attach the mount");
}

void makeReadOnly(int mount) {
    restrictMount(mount, MOUNT_ATTR_RDONLY, 0);
}

} // namespace sandboxd::jail
