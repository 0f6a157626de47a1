#include "common/policy/catalog.hpp"

#include "common/document/document_file.hpp"
#include "common/policy/names.hpp"
#include "common/policy/policy_reader.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mutex>

namespace sandboxd {
namespace {

constexpr std::size_t maxPolicyFiles = 8;

/// Every run loads a policy, and parsing is most of that. The file is still read each time, so no edit is missed.
document::Node parsePolicyFile(const HostPath& file) {
    constexpr std::size_t maxRemembered = 32;
    static std::mutex mutex;
    static std::map<std::string, std::pair<std::string, document::Node>> remembered;

    std::string bytes = document::readTrustedFile(file);
    const std::lock_guard lock(mutex);
    if (const auto known = remembered.find(file.native()); known != remembered.end() && known->second.first == bytes) {
        return known->second.second;
    }
    document::Node root = document::parse(bytes, file.native());
    if (remembered.size() == maxRemembered) {
        remembered.clear();
    }
    remembered[file.native()] = {std::move(bytes), root};
    return root;
}

bool isSameFile(const HostPath& left, const HostPath& right) {
    std::error_code ignored; // a file that cannot be examined is reported when it is read
    return std::filesystem::equivalent(left, right, ignored);
}

Error noSuchPolicy(const PolicyCatalog& catalog, const std::string& id) {
    std::vector<std::string> places;
    for (const HostPath& directory : catalog.directories()) {
        places.push_back(printable(directory.native()));
    }
    const std::string otherwise = fmt::format(
        "see `sandboxctl policy list`, or put its .yaml or .json file in one of {}", fmt::join(places, ", "));
    return {"there is no policy " + document::cited(id), document::suggestion(id, catalog.ids(), otherwise)};
}

/// The file that `extends: id` names in the last of `chain`. To a policy, its own id means the next of that id.
HostPath findParentPolicy(const PolicyCatalog& catalog, const std::string& id, const std::vector<HostPath>& chain) {
    std::optional<HostPath> parent;
    bool isOwnId = false;
    for (const HostPath& directory : catalog.directories()) {
        const auto file = document::findFile(directory, id);
        if (file && isSameFile(*file, chain.back())) {
            isOwnId = true;
            parent.reset();
        } else if (!parent) {
            parent = file;
        }
    }
    if (!parent) {
        throw isOwnId ? Error("the policy extends itself, a cycle: no other " + document::cited(id) +
                                  " comes later in the search order",
                              "name another policy")
                      : noSuchPolicy(catalog, id);
    }
    if (std::ranges::any_of(chain, [&](const HostPath& file) { return isSameFile(file, *parent); })) {
        std::string cycle;
        for (const HostPath& file : chain) {
            cycle += file.stem().native() + " -> ";
        }
        throw Error("the policies extend each other in a cycle: " + cycle + id, "remove one `extends`");
    }
    if (chain.size() == maxPolicyFiles) {
        throw Error(fmt::format("the chain of policies is longer than the limit of {}", maxPolicyFiles), "join some");
    }
    return *parent;
}

/// The last of `chain`, laid over all that it extends. Those files are appended.
document::Node resolvePolicy(const PolicyCatalog& catalog, std::vector<HostPath>& chain) {
    document::Node own = parsePolicyFile(chain.back());
    const document::Node* extends = own.find("extends");
    if (extends == nullptr) {
        return own;
    }
    try {
        document::Findings findings;
        chain.push_back(findParentPolicy(catalog, document::readId({*extends, {}, findings}), chain));
    } catch (const Error& failure) {
        throw Error(extends->position.say(std::string("extends: ") + failure.what()));
    }
    document::Node base = resolvePolicy(catalog, chain);
    std::erase_if(base.children, [](const auto& entry) { return entry.key == "id" || entry.key == "description"; });
    document::merge(base, std::move(own));
    return base;
}

LoadedPolicy loadPolicyFile(const PolicyCatalog& catalog, const HostPath& file, const std::string& foundAs) {
    std::vector<HostPath> chain{file};
    const document::Node root = resolvePolicy(catalog, chain);
    LoadedPolicy loaded = document::readPolicy(root);
    loaded.files = std::move(chain);
    if (!foundAs.empty() && loaded.policy.id != foundAs) {
        loaded.warnings.push_back(root.find("id")->position.say(
            fmt::format(R"(id: the policy is found as "{}", but recorded as "{}"; name the file after its id)", foundAs,
                        loaded.policy.id)));
    }
    return loaded;
}

} // namespace

PolicyCatalog::PolicyCatalog(std::vector<HostPath> directories) : directories_(std::move(directories)) {
    directories_.push_back(user_paths::policies());
    directories_.push_back(installation::policyCatalog());
}

std::vector<std::string> PolicyCatalog::ids() const {
    std::set<std::string> found;
    for (const HostPath& directory : directories_) {
        std::error_code absent;
        for (const auto& entry : std::filesystem::directory_iterator(directory, absent)) {
            if (document::hasDocumentExtension(entry.path()) && isId(entry.path().stem().native())) {
                found.insert(entry.path().stem().native());
            }
        }
    }
    return {found.begin(), found.end()};
}

LoadedPolicy PolicyCatalog::loadId(const std::string& id) const {
    if (isId(id)) {
        for (const HostPath& directory : directories_) {
            if (const auto file = document::findFile(directory, id)) {
                return loadPolicyFile(*this, *file, id);
            }
        }
    }
    throw noSuchPolicy(*this, id);
}

LoadedPolicy PolicyCatalog::loadFile(const HostPath& file) const {
    return loadPolicyFile(*this, file, {});
}

LoadedPolicy PolicyCatalog::load(const std::string& idOrFile, const HostPath& base) const {
    std::error_code absent;
    const bool isMistypedId = idOrFile.find_first_of("./") == std::string::npos && !isId(idOrFile) &&
                              !std::filesystem::is_regular_file(base / idOrFile, absent);
    if (isId(idOrFile) || isMistypedId) {
        return loadId(idOrFile);
    }
    if (!std::filesystem::exists(base / idOrFile, absent) && !absent) {
        throw Error("there is no policy file " + (base / idOrFile).native(),
                    "check the path, or name an id from: sandboxctl policy list");
    }
    return loadFile(base / idOrFile);
}

Policy policyFromText(const std::string& text, const std::string& name) {
    const document::Node root = document::parse(text, name);
    if (const document::Node* extends = root.find("extends")) {
        throw Error(extends->position.say("extends: only a policy in a file can extend another"));
    }
    return document::readPolicy(root).policy;
}

} // namespace sandboxd
