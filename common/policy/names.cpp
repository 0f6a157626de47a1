#include "common/policy/names.hpp"

#include "common/policy/catalog.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <seccomp.h>

namespace sandboxd {

bool isId(std::string_view text) {
    return !text.empty() && text.size() <= 64 &&
           text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

namespace document {

std::string readId(const Value& value) {
    std::string id = value.text();
    if (!isId(id)) {
        throw Error(cited(id) + " is not an id", "use up to 64 lower-case letters, digits and hyphens");
    }
    return id;
}

std::string readVariable(const Value& value) {
    std::string name = value.text();
    if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
        !std::ranges::all_of(name, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; })) {
        // Not cited: someone may have put the secret itself here.
        throw Error("this is not the name of a variable", "write a name like API_KEY, with no value, $ or wildcard");
    }
    return name;
}

std::uint16_t readPort(const Value& value) {
    return static_cast<std::uint16_t>(value.whole(1, 65535));
}

bool isSyscall(const std::string& name) {
    // A call that only other architectures have resolves too, to a negative number of its own.
    return name.find('\0') == std::string::npos && ::seccomp_syscall_resolve_name(name.c_str()) != __NR_SCMP_ERROR;
}

const std::vector<std::string>& syscallNames() {
    static const auto names = [] {
        std::vector<std::string> found;
        for (int number = 0; number < 1024; ++number) {
            const std::unique_ptr<char, void (*)(void*)> name(
                ::seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number), std::free);
            if (name) {
                found.emplace_back(name.get());
            }
        }
        return found;
    }();
    return names;
}

} // namespace document
} // namespace sandboxd
