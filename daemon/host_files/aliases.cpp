#include "daemon/host_files/aliases.hpp"

#include <sstream>

namespace sandboxd {
namespace {

struct Attachment {
    std::string device;
    /// The directory of the file system that shows at `place`.
    std::string root;
    std::string place;
};

std::string withoutOctalEscapes(std::string field) {
    for (std::size_t at = field.find('\\'); at != std::string::npos; at = field.find('\\', at + 1)) {
        field.replace(at, 4, 1, static_cast<char>(std::stoi(field.substr(at + 1, 3), nullptr, 8)));
    }
    return field;
}

std::vector<Attachment> attachmentsIn(std::string_view mountInfo) {
    std::vector<Attachment> attachments;
    std::istringstream lines{std::string(mountInfo)};
    std::string ignored;
    for (Attachment next; lines >> ignored >> ignored >> next.device >> next.root >> next.place;) {
        attachments.push_back({next.device, withoutOctalEscapes(next.root), withoutOctalEscapes(next.place)});
        std::getline(lines, ignored);
    }
    return attachments;
}

std::string rebased(const std::string& path, const std::string& from, const std::string& to) {
    return (SandboxPath(to) / pathBelow(path, from)).string();
}

} // namespace

std::vector<HostPath> aliasesOf(const HostPath& path, std::string_view mountInfo) {
    const std::vector<Attachment> attachments = attachmentsIn(mountInfo);
    const Attachment* own = nullptr;
    for (const Attachment& mount : attachments) {
        if (isWithin(path.native(), mount.place) && (own == nullptr || mount.place.size() >= own->place.size())) {
            own = &mount;
        }
    }
    std::vector<HostPath> aliases;
    if (own == nullptr || !own->root.starts_with('/')) {
        return aliases;
    }
    const std::string onDevice = rebased(path.native(), own->place, own->root);
    for (const Attachment& mount : attachments) {
        if (mount.device == own->device && isWithin(onDevice, mount.root)) {
            aliases.emplace_back(rebased(onDevice, mount.root, mount.place));
        }
    }
    std::erase(aliases, path);
    return aliases;
}

} // namespace sandboxd
