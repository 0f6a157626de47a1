#include "daemon/git/git_snapshot.hpp"

#include "common/json/json.hpp"
#include "common/sys/error.hpp"

namespace sandboxd::files {

std::optional<std::string> fileIn(const GitSnapshot& snapshot, const std::string& path) {
    const auto found = snapshot.find(path);
    return found == snapshot.end() ? std::nullopt : std::optional(found->second);
}

std::string encodeSnapshots(const std::vector<const GitSnapshot*>& snapshots) {
    Json list = Json::array();
    for (const GitSnapshot* snapshot : snapshots) {
        Json& files = list.emplace_back(Json::object());
        for (const auto& [path, bytes] : *snapshot) {
            files[path] = Json::binary({bytes.begin(), bytes.end()});
        }
    }
    std::string bytes;
    Json::to_cbor(list, bytes);
    return bytes;
}

std::vector<GitSnapshot> decodeSnapshots(std::string_view bytes, std::size_t count) {
    std::vector<GitSnapshot> snapshots;
    try {
        for (const Json& files : Json::from_cbor(bytes)) {
            GitSnapshot& snapshot = snapshots.emplace_back();
            for (const auto& [path, file] : files.get_ref<const Json::object_t&>()) {
                snapshot[path].assign(file.get_binary().begin(), file.get_binary().end());
            }
        }
    } catch (const Json::exception&) {
        snapshots.clear();
    }
    if (snapshots.size() != count) {
        throw Error("the stored state of a git directory is damaged");
    }
    return snapshots;
}

} // namespace sandboxd::files
