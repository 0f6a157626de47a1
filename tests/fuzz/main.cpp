#include "common/sys/error.hpp"
#include "common/sys/process.hpp"
#include "tests/fuzz/targets.hpp"

#include <cstddef>
#include <cstdint>
#include <stdexcept>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const auto target = sandboxd::fuzz::targetNamed(sandboxd::environmentVariable("SANDBOXD_FUZZ").value_or(""));
    if (target == nullptr) {
        throw std::invalid_argument("set SANDBOXD_FUZZ to the name of a target");
    }
    try {
        target({reinterpret_cast<const char*>(data), size});
    } catch (const sandboxd::Error&) {
        return 0;
    }
    return 0;
}
