#include "common/policy/toolchain_catalog.hpp"

#include "common/document/document_file.hpp"
#include "common/policy/names.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/user_paths.hpp"

#include <algorithm>

namespace sandboxd {
namespace {

using document::Section;
using document::Value;

std::string pathInHome(const std::string& text) {
    if (text.empty() || text.starts_with('/') || text.starts_with('~') ||
        std::ranges::count(HostPath(text), "..") != 0) {
        throw Error(document::cited(text) + " is not a path within the home", "write it like .cache/tool");
    }
    return text;
}

class ToolchainReader {
public:
    explicit ToolchainReader(ToolchainCatalog& catalog) : catalog_(catalog) {}

    void read(const HostPath& file) {
        const document::Node root = document::parseTrustedFile(file);
        document::Findings findings;
        Value(root, {}, findings).section([this](Section& keys) { readTop(keys); });
        findings.throwFaults();
        catalog_.files.push_back(file);
    }

private:
    std::string place(const Value& value) {
        std::string text = value.text();
        if (text.empty()) {
            throw Error("a path cannot be empty", "write . for the directory itself");
        }
        if (text.starts_with('$')) {
            catalog_.variablesRead.insert(text.substr(0, text.find('/')).substr(1));
        }
        return text;
    }

    void places(Section& keys, std::string_view key, Places& to) {
        keys.optional(key, [&](const Value& list) { list.eachItem([&](const Value& v) { to.push_back(place(v)); }); });
    }

    static void variables(Section& keys, std::map<std::string, std::string>& to) {
        keys.optional("set", [&](const Value& map) { map.eachEntry([&](const Value& v) { to[v.key()] = v.text(); }); });
    }

    void readTop(Section& keys) {
        keys.optional("managers", [&](const Value& list) {
            list.eachItem([&](const Value& item) {
                item.section([&](Section& own) { readManager(own, catalog_.managers.emplace_back()); });
            });
        });
        places(keys, "shared", catalog_.shared);
        places(keys, "private", catalog_.private_);
        places(keys, "hide", catalog_.hide);
        places(keys, "besidePrograms", catalog_.besidePrograms);
        places(keys, "besideBin", catalog_.besideBin);
        keys.optional("variables", [&](const Value& list) {
            list.eachItem([&](const Value& v) {
                catalog_.variablesRead.insert(catalog_.variables.emplace_back(document::readVariable(v)));
            });
        });
        variables(keys, catalog_.set);
        keys.optional("homeFiles", [&](const Value& map) {
            map.eachEntry([&](const Value& v) { catalog_.homeFiles[pathInHome(v.key())] = v.text(); });
        });
    }

    void readManager(Section& keys, ToolchainManager& to) {
        keys.required("name", [&](const Value& v) { to.name = document::readId(v); });
        keys.optional("path", [&](const Value& v) { to.path = v.text(); });
        places(keys, "markers", to.markers);
        places(keys, "root", to.root);
        places(keys, "mounts", to.mounts);
        places(keys, "hide", to.hide);
        places(keys, "programs", to.programs);
        keys.optional("caches", [&](const Value& map) {
            map.eachEntry([&](const Value& v) { to.caches[pathInHome(v.key())] = place(v); });
        });
        keys.optional("base", [&](const Value& map) {
            map.section([&](Section& own) {
                ToolchainManager::Base& base = to.base.emplace();
                own.required("file", [&](const Value& v) { base.file = place(v); });
                own.required("key", [&](const Value& v) { base.key = v.text(); });
            });
        });
        keys.optional("excerpt", [&](const Value& map) {
            map.section([&](Section& own) {
                ToolchainManager::Excerpt& excerpt = to.excerpt.emplace();
                own.required("file", [&](const Value& v) { excerpt.file = place(v); });
                own.optional("section", [&](const Value& v) { excerpt.section = v.text(); });
                own.required("inHome", [&](const Value& v) { excerpt.inHome = pathInHome(v.text()); });
            });
        });
        keys.optional("rootVariable", [&](const Value& v) { to.rootVariable = document::readVariable(v); });
        variables(keys, to.set);
    }

    ToolchainCatalog& catalog_;
};

} // namespace

ToolchainCatalog loadToolchainCatalog() {
    ToolchainCatalog catalog;
    ToolchainReader reader(catalog);
    // Without the list of what stays out, nothing may come in.
    const HostPath common = installation::toolchainCatalog() / "common.yaml";
    reader.read(common);
    for (const HostPath& directory : {installation::toolchainCatalog(), user_paths::configDirectory() / "toolchains"}) {
        std::error_code absent;
        const std::set<HostPath> files(std::filesystem::directory_iterator(directory, absent), {});
        for (const HostPath& file : files) {
            if (file != common && document::hasDocumentExtension(file)) {
                reader.read(file);
            }
        }
    }
    return catalog;
}

} // namespace sandboxd
