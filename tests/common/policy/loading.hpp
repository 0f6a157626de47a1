#pragma once

#include "common/policy/catalog.hpp"
#include "common/policy/manifest.hpp"
#include "common/sys/error.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <string>

namespace sandboxd::test {

inline LoadedPolicy loadText(const std::string& text, const std::string& name = "p.yaml") {
    const TempDir folder;
    return PolicyCatalog({sourceRoot() / "policies"}).loadFile(folder.write(name, text));
}

/// `keys` is YAML that starts on line 2.
inline LoadedPolicy loadKeys(const std::string& keys) {
    return loadText("id: p\n" + keys + "\n");
}

inline ServiceManifest loadService(const std::string& text, const std::string& name = "service.yaml") {
    const TempDir folder;
    folder.write(name, text);
    return loadServiceManifest(folder.path());
}

inline WorkloadManifest loadWorkload(const std::string& text, const std::string& name = "manifest.yaml") {
    const TempDir folder;
    folder.write(name, text);
    return loadWorkloadManifest(folder.path());
}

using Words = std::vector<std::string>;

} // namespace sandboxd::test
