#include "common/policy/request_rule.hpp"

#include "common/policy/names.hpp"
#include "common/policy/url_path.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd {

bool isRuleMethod(std::string_view method) {
    return !method.empty() && method[0] >= 'A' && method[0] <= 'Z' &&
           method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") == std::string_view::npos;
}

bool isRulePath(std::string_view path) {
    return path.find('*') == std::string_view::npos && normalUrlPath(path) == path;
}

std::string toString(const RequestRule& rule) {
    std::string text = rule.methods.empty() ? "any method" : fmt::to_string(fmt::join(rule.methods, ", "));
    text += " to " + toString(rule.host);
    return rule.paths.empty() ? text : fmt::format("{} under {}", text, fmt::join(rule.paths, ", "));
}

std::string toFlowText(const RequestRule& rule) {
    std::string text = fmt::format(R"({{host: "{}")", toString(rule.host));
    if (!rule.methods.empty()) {
        text += fmt::format(R"(, methods: ["{}"])", fmt::join(rule.methods, R"(", ")"));
    }
    if (!rule.paths.empty()) {
        text += fmt::format(R"(, paths: ["{}"])", fmt::join(rule.paths, R"(", ")"));
    }
    return text + '}';
}

} // namespace sandboxd
