#include "tests/fuzz/targets.hpp"

#include "common/document/document.hpp"
#include "common/evidence/export_file.hpp"
#include "common/json/codec.hpp"
#include "common/policy/catalog.hpp"
#include "common/policy/url_path.hpp"
#include "common/rpc/run_messages.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/text.hpp"
#include "daemon/egress/allowlist.hpp"
#include "daemon/egress/dns_message.hpp"
#include "daemon/egress/read_hosts.hpp"
#include "daemon/egress/request_rules.hpp"
#include "daemon/egress/transparent_names.hpp"
#include "daemon/git/git_files.hpp"
#include "daemon/http/http_parser.hpp"
#include "daemon/http/tls_hello.hpp"
#include "daemon/http/url.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <stdexcept>

namespace sandboxd::fuzz {
namespace {

void ensure(bool holds, const char* claim) {
    if (!holds) {
        throw std::logic_error(claim);
    }
}

/// What was accepted once must be accepted again, in the form that we write.
template <typename Read>
auto reread(Read read) {
    try {
        return read();
    } catch (const Error& error) {
        throw std::logic_error(error.what());
    }
}

void policy(std::string_view bytes) {
    const std::string written = policyToJsonText(policyFromText(std::string(bytes), "policy"));
    ensure(reread([&] { return policyToJsonText(policyFromText(written, "again")); }) == written,
           "a stored policy reads back the same");
}

void manifest(std::string_view bytes) {
    ensure(document::parse(bytes, "service.yaml").kind == document::Kind::Map, "a document is a map");
}

void request(std::string_view bytes) {
    const Json written = toJson(fromJson<rpc::RunRequest>(parseJson(bytes), UnknownKeys::Refuse));
    ensure(reread([&] { return toJson(fromJson<rpc::RunRequest>(parseJson(dumpJson(written)))); }) == written,
           "a request survives the wire");
}

void exported(std::string_view bytes) {
    evidence::verifyExport(memoryFile(bytes).get(), "export", {});
}

void http(std::string_view bytes) {
    const auto kind = bytes.starts_with("HTTP/") ? net::HttpMessage::Response : net::HttpMessage::Request;
    const auto parser = net::HttpParser::create(kind);
    std::string input(bytes);
    if (const auto head = parser->parseHead(input)) {
        std::string passedOn = head->text();
        ensure(passedOn.find("\r\n\r\n") == passedOn.size() - 4, "a head that is passed on is one head");
        if (!parser->done()) {
            ensure(parser->parseBody(input).size() <= bytes.size(), "a body is no larger than its message");
        }
    }
}

void hello(std::string_view bytes) {
    using Finding = net::TlsHelloReader::Finding;
    net::TlsHelloReader whole;
    net::TlsHelloReader piecewise;
    Finding found = Finding::Incomplete;
    for (std::size_t size = 1; size <= bytes.size() && found == Finding::Incomplete; ++size) {
        found = piecewise.read(bytes.substr(0, size));
    }
    if (found == Finding::Hello) {
        ensure(whole.read(bytes) == found && whole.serverNames() == piecewise.serverNames(),
               "how a hello is cut changes nothing");
    }
}

void target(std::string_view bytes) {
    const auto url = net::splitHttpUrl(bytes);
    ensure(percentDecoded(bytes).size() <= bytes.size(), "decoding never lengthens");
    const HostRule rule = net::parseTarget(url ? url->authority : bytes, 80);
    const net::Destination destination = net::admit({.hosts = {rule}}, rule);
    ensure(reread([&] { return net::parseTarget(destination.text()); }) == rule, "what matched is what is dialled");
}

/// Whatever passes the rules is, to a server that decodes it any number of times, a request that they allow.
void rules(std::string_view bytes) {
    const net::Origin origin{.host = {.host = "web.test", .port = 443}, .tls = true};
    const net::ReadHosts hosts(
        {.policy = {.rules = {{origin.host, {"GET"}, {"/read"}}, {origin.host, {"POST"}, {"/read/git-upload-pack"}}}}});
    std::string input(bytes);
    std::optional<net::HttpHead> head = net::HttpParser::create(net::HttpMessage::Request)->parseHead(input);
    if (!head) {
        return;
    }
    hosts.rewrite(origin, hosts.clear(origin, *head, nullptr), *head);
    std::string sent = head->text();
    auto seen = reread([&] { return net::HttpParser::create(net::HttpMessage::Request)->parseHead(sent); });
    ensure(seen && sent.empty() && seen->find("Host") == "web.test" && !seen->find("Upgrade") &&
               !seen->find("X-Original-URL"),
           "the server gets one request, for this host, and nothing that overrides it");
    std::string path(net::pathOf(seen->target));
    ensure(normalUrlPath(path) == path, "the server gets the path that was compared");
    for (int decodings = 0; decodings < 6; ++decodings, path = percentDecoded(path)) {
        std::ranges::replace(path, '\\', '/');
        const std::string resolved = std::filesystem::path(path + '/').lexically_normal();
        ensure(seen->method == "GET" ? resolved.starts_with("/read/")
                                     : seen->method == "POST" && resolved.starts_with("/read/git-upload-pack/"),
               "no reading of the path leaves the rule");
    }
}

void dns(std::string_view bytes) {
    const auto query = net::DnsQuery::read(bytes);
    if (!query) {
        return;
    }
    std::string reply = query->reply(1);
    ensure(reply.size() <= 512 && reply.starts_with(bytes.substr(0, 2)), "a reply is small, and has its query's id");
    ensure(!net::DnsQuery::read(reply), "a reply is never answered");
    if (const auto& question = query->question()) {
        reply[2] = 0;
        const auto again = net::DnsQuery::read(reply);
        ensure(again && again->question() && again->question()->name == question->name &&
                   again->question()->type == question->type,
               "a reply is well-formed, and repeats the question");
        const HostRule name = net::parseName(question->name);
        ensure(net::equalIgnoringCase(name.host, question->name) && !name.port,
               "the name that is judged is the one asked for");
    }
}

void git(std::string_view bytes) {
    ensure(files::parseGitConfig(bytes).size() <= bytes.size(), "each setting comes from the text");
}

void text(std::string_view bytes) {
    const std::string shown = printable(bytes);
    ensure(std::ranges::none_of(shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }) &&
               toUtf8(shown) == shown,
           "printable text is UTF-8 with no control");
    const std::string raw(bytes);
    ensure(reread([&] { return fromJson<std::string>(parseJson(dumpJson(toJson(raw)))); }) == raw,
           "any bytes survive JSON");
}

} // namespace

Target targetNamed(std::string_view name) {
    const std::map<std::string_view, Target> targets{
        {"policy", policy}, {"manifest", manifest}, {"request", request}, {"export", exported},
        {"http", http},     {"hello", hello},       {"target", target},   {"git", git},
        {"text", text},     {"rules", rules},       {"dns", dns}};
    const auto found = targets.find(name);
    return found == targets.end() ? nullptr : found->second;
}

} // namespace sandboxd::fuzz
