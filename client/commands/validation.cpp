#include "client/commands/validation.hpp"

#include "common/document/document_file.hpp"
#include "common/policy/catalog.hpp"
#include "common/policy/manifest.hpp"
#include "common/sys/error.hpp"

#include <sstream>

namespace sandboxd::client {
namespace {

HostPath manifestIn(const HostPath& directory) {
    for (const char* stem : {"service", "manifest"}) {
        if (const auto file = document::findManifest(directory, stem)) {
            return *file;
        }
    }
    throw Error(directory.native() + " holds no service.yaml or manifest.yaml",
                "name the policy files in it one by one");
}

/// Throws for one that would not be read, since another in lower case stands beside it.
bool isManifest(const HostPath& file, const HostPath& directory, const std::string& stem) {
    if (!document::isManifestName(file, stem)) {
        return false;
    }
    if (const auto used = document::findManifest(directory, stem); used && used->filename() != file.filename()) {
        throw Error(used->native() + " is read in place of " + file.native(), "remove one of them");
    }
    return true;
}

void loadInto(Validation& result) {
    std::error_code failure;
    const auto status = std::filesystem::status(result.file, failure);
    if (failure) {
        throw Error("cannot read " + result.file.native() + ": " + failure.message(),
                    "give a file's path; for a policy's id, use: sandboxctl policy show ID");
    }
    const HostPath file = is_directory(status) ? manifestIn(result.file) : result.file;
    const HostPath directory = file.has_parent_path() ? file.parent_path() : ".";
    if (isManifest(file, directory, "service")) {
        result.kind = "service";
        result.id = loadServiceManifest(directory).id;
    } else if (isManifest(file, directory, "manifest")) {
        result.kind = "workload";
        result.id = loadWorkloadManifest(directory).id;
    } else {
        LoadedPolicy loaded = PolicyCatalog().loadFile(file);
        result.id = loaded.policy.id;
        result.warnings = std::move(loaded.warnings);
    }
}

} // namespace

Validation validate(const HostPath& path) {
    Validation result{.file = path};
    try {
        loadInto(result);
        result.valid = true;
    } catch (const Error& failure) {
        std::istringstream faults(failure.what());
        for (std::string line; std::getline(faults, line);) {
            result.errors.push_back(line);
        }
    }
    return result;
}

} // namespace sandboxd::client
