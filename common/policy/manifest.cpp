#include "common/policy/manifest.hpp"

#include "common/document/document_file.hpp"
#include "common/policy/names.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace sandboxd {
namespace {

using document::Section;
using document::Value;

document::Node parseManifest(const HostPath& directory, const std::string& stem) {
    const auto file = document::findManifest(directory, stem);
    if (!file) {
        std::error_code absent;
        const bool isDirectory = std::filesystem::is_directory(directory, absent);
        throw Error(printable(directory.native()) + (isDirectory ? " holds no manifest" : " is not a directory"),
                    fmt::format("name a directory that holds {0}.yaml or {0}.json", stem));
    }
    return document::parse(document::readUntrustedFile(*file), file->native());
}

std::string readNonEmpty(const Value& value) {
    std::string text = value.text();
    if (text.empty()) {
        throw Error("cannot be empty");
    }
    return text;
}

std::string readHealthPath(const Value& value) {
    std::string path = value.text();
    if (!path.starts_with('/') || std::ranges::any_of(path, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
        throw Error(document::cited(path) + " is not the path of a URL",
                    "start it with /, and percent-encode spaces and what is not ASCII");
    }
    return path;
}

void readArguments(Section& keys, std::vector<std::string>& command) {
    keys.optional("args",
                  [&](const Value& v) { v.eachItem([&](const Value& arg) { command.push_back(arg.text()); }); });
}

Expectation readExpectation(const Value& value) {
    Expectation expected;
    value.section([&](Section& keys) {
        keys.optional("outcome", [&](const Value& v) { expected.outcome = v.word<Outcome>(); });
        keys.optional("contains", [&](const Value& v) { expected.contains = v.list(&Value::text); });
    });
    return expected;
}

} // namespace

ServiceManifest loadServiceManifest(const HostPath& directory) {
    const document::Node root = parseManifest(directory, "service");
    document::Findings findings;
    const Value manifest(root, {}, findings);
    ServiceManifest service;
    manifest.section([&](Section& keys) {
        keys.required("id", [&](const Value& v) { service.id = document::readId(v); });
        keys.required("command", [&](const Value& v) { service.command.push_back(readNonEmpty(v)); });
        keys.optional("entrypoint", [&](const Value& v) { service.command.push_back(readNonEmpty(v)); });
        readArguments(keys, service.command);
        keys.optional("policy", [&](const Value& v) { service.policy = readNonEmpty(v); });
        keys.optional("port", [&](const Value& v) { service.port = document::readPort(v); });
        keys.optional("healthPath", [&](const Value& v) { service.healthPath = readHealthPath(v); });
        keys.optional("secrets", [&](const Value& v) { service.secrets = v.list(document::readVariable); });
        keys.optional("transport", [&](const Value& v) { service.transport = v.word<Transport>(); });
        service.publish = service.transport == Transport::UnixSocket ? Publish::None : Publish::Direct;
        keys.optional("publish", [&](const Value& v) { service.publish = v.word<Publish>(); });
        keys.optional("runtimes", [&](const Value& v) { service.runtimes = v.list(document::readId); });
        keys.optional("restart", [&](const Value& v) { service.restart = v.word<Restart>(); });
        for (const char* key : {"$schema", "name", "description", "category", "teaches", "kind"}) {
            keys.described(key);
        }
    });
    findings.throwFaults();
    if (service.transport == Transport::UnixSocket && service.publish == Publish::Direct) {
        manifest["publish"].fault("direct means that the service binds a port itself, but its transport is unix-socket",
                                  "use `publish: proxy`, or `transport: tcp`");
    } else if (!service.port && (service.transport == Transport::Tcp || service.publish == Publish::Proxy)) {
        manifest.fault("the key \"port\" is missing", "only a Unix socket that is not published needs none");
    }
    findings.throwFaults();
    return service;
}

WorkloadManifest loadWorkloadManifest(const HostPath& directory) {
    const document::Node root = parseManifest(directory, "manifest");
    document::Findings findings;
    WorkloadManifest workload;
    Value(root, {}, findings).section([&](Section& keys) {
        keys.required("id", [&](const Value& v) { workload.id = document::readId(v); });
        keys.required("command", [&](const Value& v) { workload.command.push_back(readNonEmpty(v)); });
        readArguments(keys, workload.command);
        keys.optional("expected", [&](const Value& v) { workload.expected = readExpectation(v); });
        keys.optional("risk", [&](const Value& v) { workload.risk = v.text(); });
        keys.optional("allowNative", [](const Value& v) { static_cast<void>(v.boolean()); });
        for (const char* key : {"$schema", "entrypoint", "kind", "description"}) {
            keys.described(key);
        }
    });
    findings.throwFaults();
    return workload;
}

} // namespace sandboxd
