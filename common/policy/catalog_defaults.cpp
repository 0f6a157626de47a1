// A policy that extends one of the catalog's inherits its conveniences, but none that works against its own keys.

#include "common/policy/policy_reader.hpp"
#include "common/sys/installation.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

namespace sandboxd::document {
namespace {

bool isTheCatalogs(const Node* node) {
    static const HostPath catalog = installation::policyCatalog();
    return node != nullptr && isWithin(node->position.source->name, catalog.native());
}

void dropIfTheCatalogs(Node& map, std::string_view key) {
    std::erase_if(map.children, [&](const Node& entry) { return entry.key == key && isTheCatalogs(&entry); });
}

bool holds(const Node& map, std::string_view key, std::string_view word) {
    const Node* node = map.find(key);
    return node != nullptr && boost::iequals(node->text, word);
}

void dropFilesystemDefaults(Node& files, bool setsPath) {
    if (holds(files, "project", "writable") || holds(files, "project", "none")) {
        dropIfTheCatalogs(files, "projectRoot");
    }
    if (setsPath || holds(files, "root", "custom")) {
        dropIfTheCatalogs(files, "toolchains");
    }
    // A `hide` of one's own that leaves out .env means that the workload is to read it.
    const Node* hide = files.find("hide");
    const auto isEnvFile = [](const Node& entry) { return HostPath(entry.text).lexically_normal() == ".env"; };
    if (holds(files, "project", "none") || (hide != nullptr && std::ranges::none_of(hide->children, isEnvFile))) {
        dropIfTheCatalogs(files, "hidePatterns");
    }
}

} // namespace

void dropCatalogDefaultsInConflict(Node& root) {
    Node* process = root.find("process");
    Node* environment = process != nullptr ? process->find("environment") : nullptr;
    if (Node* files = root.find("filesystem")) {
        dropFilesystemDefaults(*files, environment != nullptr && environment->find("PATH") != nullptr);
    }
    if (Node* network = root.find("network"); network != nullptr && !holds(*network, "mode", "allowlist")) {
        dropIfTheCatalogs(*network, "transparent");
        dropIfTheCatalogs(*network, "unlisted");
    }
    if (environment != nullptr && holds(*process, "callerSettings", "true")) {
        dropIfTheCatalogs(*environment, "LANG");
    }
}

} // namespace sandboxd::document
