#include "common/policy/policy_reader.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

namespace sandboxd::document {
namespace {

std::string readRuleMethod(const Value& value) {
    std::string method = boost::to_upper_copy(value.text());
    if (method.empty() || method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != std::string::npos) {
        throw Error(cited(value.text()) + " is not an HTTP method", "list each one, as in [GET, HEAD]");
    }
    return method;
}

std::string readRulePath(const Value& value) {
    std::string path = value.text();
    if (!path.starts_with('/') || path.find_first_of("*?#\\") != std::string::npos ||
        std::ranges::any_of(path, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
        throw Error(cited(path) + " is not the start of a path",
                    "write whole segments like /owner/repo, with no pattern, query, space or character outside ASCII");
    }
    return path;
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
