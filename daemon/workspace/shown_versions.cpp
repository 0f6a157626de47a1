#include "daemon/workspace/shown_versions.hpp"

#include "common/sys/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fstream>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxShownVersions = 100'000;
constexpr off_t maxShownFileBytes = 32 << 20;

} // namespace

void ShownVersions::add(const std::string& path, std::int64_t touched, bool beforeCommand) {
    if (versions_.size() < maxShownVersions || versions_.contains(path)) {
        Version& known = versions_[path];
        known = {touched, beforeCommand || (known.touched == touched && known.beforeCommand)};
    }
}

void ShownVersions::merge(const ShownVersions& later) {
    for (const auto& [path, version] : later.versions_) {
        add(path, version.touched, version.beforeCommand);
    }
}

bool ShownVersions::underlies(const std::string& path, std::int64_t touched, bool copiedUp) const {
    const auto found = versions_.find(path);
    return found != versions_.end() && found->second.touched == touched && (copiedUp || found->second.beforeCommand);
}

void ShownVersions::appendTo(const HostPath& file) const {
    std::string text;
    for (const auto& [path, version] : versions_) {
        text += fmt::format("{} {:d} {}{}", version.touched, version.beforeCommand, path, '\0');
    }
    const Fd open = openFile(file, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (statOf(open.get()).st_size < maxShownFileBytes) {
        writeAll(open.get(), text, file.native());
    }
}

ShownVersions ShownVersions::read(const HostPath& file) {
    ShownVersions shown;
    std::ifstream stream(file);
    Version version;
    for (std::string path;
         stream >> version.touched >> version.beforeCommand && std::getline(stream.ignore(), path, '\0');) {
        shown.add(path, version.touched, version.beforeCommand);
    }
    return shown;
}

} // namespace sandboxd::files
