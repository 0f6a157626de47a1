#include "daemon/definitions/stored_definitions.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/loop/log.hpp"

namespace sandboxd {

void readStoredDefinitions(const HostPath& directory, std::string_view kind, unsigned formatVersion,
                           const std::function<void(const Json& json, const std::string& name)>& take) {
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
        const HostPath& path = entry.path();
        if (std::error_code ignored; path.native().ends_with(".json.new")) {
            std::filesystem::remove(path, ignored); // a save that a crash cut off
        }
        if (path.extension() != ".json") {
            continue;
        }
        try {
            const Json json = parseJson(readFile(path, 16 << 20));
            if (!json.contains("formatVersion") || json["formatVersion"] != formatVersion) {
                throw Error("it is of a format that this release does not know", "upgrade sandboxd");
            }
            take(json, path.stem());
        } catch (const Error& error) {
            log::warn("the {} in {} is left out: {}", kind, path.native(), error.what());
        }
    }
}

} // namespace sandboxd
