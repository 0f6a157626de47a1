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

namespace sandboxd {
namespace {

constexpr std::size_t maxPolicyFiles = 8;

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
HostPath findParentById(const PolicyCatalog& catalog, const std::string& id, const std::vector<HostPath>& chain) {
    std::optional<HostPath> parent;
    bool isOwnId = false;
    for (const HostPath& directory : catalog.directories()) {
        const auto file = document::findFile(directory, id);
        if (file && !chain.empty() && isSameFile(*file, chain.back())) {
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
    return *parent;
}

/// Relative to where the last of `chain` really lies, since dotfile managers link a file away from its neighbours.
HostPath findParentByPath(const std::string& path, const std::vector<HostPath>& chain, const HostPath& base) {
    std::error_code failure;
    const HostPath directory = chain.empty() ? base : std::filesystem::canonical(chain.back(), failure).parent_path();
    HostPath file = path.starts_with("~/") ? user_paths::home() / path.substr(2)
                                           : directory / path.substr(path.starts_with("./") ? 2 : 0);
    if (!std::filesystem::exists(file, failure)) {
        throw Error("there is no policy file " + printable(file.native()),
                    "write its path as seen from the file that extends it");
    }
    return file;
}

HostPath findParentPolicy(const PolicyCatalog& catalog, const document::Node& extends,
                          const std::vector<HostPath>& chain, const HostPath& base) {
    document::Findings findings;
    const document::Value named(extends, {}, findings);
    const bool isFile = named.text().find('/') != std::string::npos || document::hasDocumentExtension(named.text());
    HostPath parent =
        isFile ? findParentByPath(named.text(), chain, base) : findParentById(catalog, document::readId(named), chain);
    if (std::ranges::any_of(chain, [&](const HostPath& file) { return isSameFile(file, parent); })) {
        std::string cycle;
        for (const HostPath& file : chain) {
            cycle += file.stem().native() + " -> ";
        }
        throw Error("the policies extend each other in a cycle: " + cycle + parent.stem().native(),
                    "remove one `extends`");
    }
    if (chain.size() == maxPolicyFiles) {
        throw Error(fmt::format("the chain of policies is longer than the limit of {}", maxPolicyFiles), "join some");
    }
    return parent;
}

/// `own`, laid over all that it extends. Those files are appended to `chain`, which ends in its own if it has one.
document::Node resolvePolicy(const PolicyCatalog& catalog, document::Node own, std::vector<HostPath>& chain,
                             const HostPath& base) {
    const document::Node* extends = own.find("extends");
    if (extends == nullptr) {
        return own;
    }
    try {
        chain.push_back(findParentPolicy(catalog, *extends, chain, base));
    } catch (const Error& failure) {
        throw Error(extends->position.say(std::string("extends: ") + failure.what()));
    }
    document::Node parent = resolvePolicy(catalog, document::parseTrustedFile(chain.back()), chain, base);
    std::erase_if(parent.children, [](const auto& entry) { return entry.key == "id" || entry.key == "description"; });
    document::merge(parent, std::move(own));
    return parent;
}

LoadedPolicy readResolved(document::Node& root, std::vector<HostPath> chain, const PolicyChanges& changes) {
    document::applyChanges(root, changes);
    document::dropCatalogDefaultsInConflict(root);
    LoadedPolicy loaded = document::readPolicy(root);
    loaded.files = std::move(chain);
    return loaded;
}

LoadedPolicy loadPolicyFile(const PolicyCatalog& catalog, const HostPath& file, const std::string& foundAs,
                            const PolicyChanges& changes) {
    std::vector<HostPath> chain{file};
    document::Node root = resolvePolicy(catalog, document::parseTrustedFile(file), chain, {});
    LoadedPolicy loaded = readResolved(root, std::move(chain), changes);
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

LoadedPolicy PolicyCatalog::loadId(const std::string& id, const PolicyChanges& changes) const {
    if (isId(id)) {
        for (const HostPath& directory : directories_) {
            if (const auto file = document::findFile(directory, id)) {
                return loadPolicyFile(*this, *file, id, changes);
            }
        }
    }
    throw noSuchPolicy(*this, id);
}

LoadedPolicy PolicyCatalog::loadFile(const HostPath& file, const PolicyChanges& changes) const {
    return loadPolicyFile(*this, file, {}, changes);
}

LoadedPolicy PolicyCatalog::loadText(const std::string& text, const HostPath& base,
                                     const PolicyChanges& changes) const {
    if (text.size() > document::maxFileBytes) {
        throw Error(fmt::format("the inline policy is longer than the limit of {} bytes", document::maxFileBytes));
    }
    std::vector<HostPath> chain;
    document::Node root = resolvePolicy(*this, document::parse(text, "the inline policy"), chain, base);
    return readResolved(root, std::move(chain), changes);
}

LoadedPolicy PolicyCatalog::load(const std::string& idOrFile, const HostPath& base,
                                 const PolicyChanges& changes) const {
    std::error_code absent;
    const bool isMistypedId = idOrFile.find_first_of("./") == std::string::npos && !isId(idOrFile) &&
                              !std::filesystem::is_regular_file(base / idOrFile, absent);
    if (isId(idOrFile) || isMistypedId) {
        return loadId(idOrFile, changes);
    }
    if (!std::filesystem::exists(base / idOrFile, absent) && !absent) {
        throw Error("there is no policy file " + (base / idOrFile).native(),
                    "check the path, or name an id from: sandboxctl policy list");
    }
    return loadFile(base / idOrFile, changes);
}

Policy policyFromText(const std::string& text, const std::string& name) {
    const document::Node root = document::parse(text, name);
    if (const document::Node* extends = root.find("extends")) {
        throw Error(extends->position.say("extends: only a policy in a file can extend another"));
    }
    return document::readPolicy(root).policy;
}

} // namespace sandboxd
