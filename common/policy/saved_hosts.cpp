#include "common/policy/saved_hosts.hpp"

#include "common/document/document_file.hpp"
#include "common/document/document_writer.hpp"
#include "common/policy/names.hpp"
#include "common/sys/file.hpp"
#include "common/sys/user_paths.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace sandboxd {
namespace {

std::mutex savedHostsWriter;

HostPath readSavedPath(const document::Value& value) {
    const HostPath path = HostPath(value.text()).lexically_normal();
    if (!path.is_absolute()) {
        throw Error(document::cited(value.text()) + " is not an absolute path", "start it with /");
    }
    return path.has_filename() ? path : path.parent_path();
}

std::string readSavedPolicy(const document::Value& value) {
    return value.text().find('/') == std::string::npos ? document::readId(value) : readSavedPath(value).native();
}

HostRule readSavedHost(const document::Value& value) {
    HostRule host = parseHostRule(value.text());
    requireRemoteName(host);
    return host;
}

void readSavedGroup(const document::Value& group, std::vector<SavedHost>& entries) {
    SavedHost entry;
    std::vector<HostRule> hosts;
    group.section([&](document::Section& keys) {
        keys.required("policy", [&](const document::Value& v) { entry.policy = readSavedPolicy(v); });
        keys.required("project", [&](const document::Value& v) { entry.project = readSavedPath(v); });
        keys.required("hosts", [&](const document::Value& v) { hosts = v.list(readSavedHost); });
    });
    for (HostRule& host : hosts) {
        entry.host = std::move(host);
        entries.push_back(entry);
    }
}

bool holdsOnlyComments(std::string_view text) {
    constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
    std::size_t at = text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0;
    while ((at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos && text[at] == '#') {
        at = text.find_first_of("\r\n", at);
    }
    return at == std::string_view::npos;
}

/// The user may have deleted every entry by hand.
std::vector<SavedHost> savedHostsFrom(const std::string& text) {
    if (holdsOnlyComments(text)) {
        return {};
    }
    const document::Node root = document::parse(text, savedHostsFile().native());
    document::Findings findings;
    std::vector<SavedHost> entries;
    document::Value(root, {}, findings).section([&](document::Section& keys) {
        keys.optional("saved", [&](const document::Value& v) {
            if (root.find(v.key())->kind != document::Kind::Empty) {
                v.eachItem([&](const document::Value& group) { readSavedGroup(group, entries); });
            }
        });
    });
    findings.throwFaults();
    return entries;
}

std::string savedHostsText(const std::vector<SavedHost>& entries) {
    using document::Kind;
    using document::Node;
    std::map<std::pair<std::string, std::string>, std::vector<Node>> groups;
    for (const SavedHost& entry : entries) {
        groups[{entry.project.native(), entry.policy}].push_back({.kind = Kind::String, .text = toString(entry.host)});
    }
    Node list{.kind = Kind::List, .key = "saved"};
    for (const auto& [scope, hosts] : groups) {
        list.children.push_back({.kind = Kind::Map,
                                 .children = {{.kind = Kind::String, .text = scope.first, .key = "project"},
                                              {.kind = Kind::String, .text = scope.second, .key = "policy"},
                                              {.kind = Kind::List, .children = hosts, .key = "hosts"}}});
    }
    return document::toYamlText(
        {.kind = Kind::Map, .children = {list}},
        {{"", "Written by `sandboxctl egress allow --save` and `egress forget`, which keep no comments."}});
}

void writeSavedHosts(const std::vector<SavedHost>& entries) {
    const std::string text = savedHostsText(entries);
    if (text.size() > document::maxFileBytes) {
        throw Error("too many hosts are saved", "remove some with: sandboxctl egress forget");
    }
    if (!std::ranges::is_permutation(savedHostsFrom(text), entries)) {
        throw Error("the path of the project or the policy is not UTF-8, so it cannot be saved",
                    "list the host in a policy instead");
    }
    ensureOwnDirectory(user_paths::configDirectory());
    replaceFile(savedHostsFile(), text);
}

} // namespace

HostPath savedHostsFile() {
    return user_paths::configDirectory() / "saved-hosts.yaml";
}

std::vector<SavedHost> readSavedHosts() {
    const HostPath file = savedHostsFile();
    std::error_code unreadable; // reading it names the cause
    const std::filesystem::file_type type = std::filesystem::symlink_status(file, unreadable).type();
    if (type == std::filesystem::file_type::not_found) {
        return {};
    }
    // No workload can write in the config directory, but one might where a link leads.
    if (type == std::filesystem::file_type::symlink) {
        throw Error(printable(file.native()) + " is a link", "put the file itself there");
    }
    return savedHostsFrom(document::readTrustedFile(file));
}

void saveHost(const SavedHost& entry) {
    const std::scoped_lock lock(savedHostsWriter);
    std::vector<SavedHost> entries = readSavedHosts();
    if (std::ranges::count(entries, entry) == 0) {
        entries.push_back(entry);
        writeSavedHosts(entries);
    }
}

std::vector<SavedHost> forgetSavedHosts(const std::function<bool(const SavedHost&)>& unwanted) {
    const std::scoped_lock lock(savedHostsWriter);
    std::vector<SavedHost> kept;
    std::vector<SavedHost> removed;
    std::ranges::partition_copy(readSavedHosts(), std::back_inserter(removed), std::back_inserter(kept), unwanted);
    if (!removed.empty()) {
        writeSavedHosts(kept);
    }
    return removed;
}

} // namespace sandboxd
