#include "common/policy/policy_reader.hpp"
#include "common/policy/request_rule.hpp"
#include "common/policy/url_path.hpp"

#include <boost/algorithm/string/case_conv.hpp>

namespace sandboxd::document {
namespace {

std::string readRuleMethod(const Value& value) {
    std::string method = boost::to_upper_copy(value.text());
    if (!isRuleMethod(method)) {
        throw Error(cited(value.text()) + " is not an HTTP method", "list each one, as in [GET, HEAD]");
    }
    if (method == "CONNECT") {
        throw Error("a host with rules gets no tunnel",
                    "list the methods of the requests inside it, as in [GET, HEAD]");
    }
    if (method == "ANY" || method == "ALL") {
        throw Error(cited(value.text()) + " is not an HTTP method", "leave the key out to let any pass");
    }
    return method;
}

std::string readRulePath(const Value& value) {
    const std::string path = value.text();
    if (!path.starts_with('/') || path.find_first_of("*?#") != std::string::npos) {
        throw Error(cited(path) + " is not the start of a path",
                    "write whole segments like /owner/repo, with no pattern or query; all below them is included");
    }
    const std::optional<std::string> normal = normalUrlPath(path);
    if (!normal) {
        throw Error(cited(path) + " is a path that servers read in different ways",
                    "write it with no \".\", \"..\" or empty segment, backslash or broken escape");
    }
    return *normal;
}

/// An empty list could be meant as "none" or as "any".
template <typename Read>
std::vector<std::string> readRuleList(const Value& value, const Read& read) {
    bool hasItems = false;
    value.eachItem([&](const Value&) { hasItems = true; });
    if (!hasItems) {
        throw Error("the list is empty", "list what may pass, or leave the key out to let any pass");
    }
    return value.list(read);
}

} // namespace

RequestRule readRequestRule(const Value& value) {
    RequestRule rule;
    value.section([&](Section& keys) {
        keys.required("host", [&](const Value& v) { rule.host = parseHostRule(v.text()); });
        keys.optional("methods", [&](const Value& v) { rule.methods = readRuleList(v, readRuleMethod); });
        keys.optional("paths", [&](const Value& v) { rule.paths = readRuleList(v, readRulePath); });
    });
    return rule;
}

} // namespace sandboxd::document
