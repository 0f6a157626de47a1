#include "daemon/seccomp/syscall_table.hpp"

#include <cstdlib>
#include <memory>
#include <seccomp.h>

// Elsewhere socketcall would be a way round the socket rules, or arguments have another order.
#if !defined(__LP64__) || !(defined(__x86_64__) || defined(__aarch64__) || defined(__riscv))
#error "The system call filter is written for x86-64, AArch64 and RISC-V 64"
#endif

namespace sandboxd::seccomp {

std::uint32_t nativeArchitecture() {
    return ::seccomp_arch_native();
}

const std::vector<std::string>& syscallNames() {
    static const auto names = [] {
        std::vector<std::string> found(1024);
        int number = 0;
        for (std::string& entry : found) {
            const std::unique_ptr<char, void (*)(void*)> name(
                ::seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number++), std::free);
            entry = name ? name.get() : "";
        }
        return found;
    }();
    return names;
}

std::optional<std::uint32_t> syscallNumber(std::string_view name) {
    const int number = ::seccomp_syscall_resolve_name(std::string(name).c_str());
    return number < 0 ? std::nullopt : std::optional(static_cast<std::uint32_t>(number));
}

} // namespace sandboxd::seccomp
