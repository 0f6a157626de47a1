#include "common/sys/error.hpp"

#include <cerrno>
#include <system_error>

namespace sandboxd {

SystemError::SystemError(int code, std::string_view action, std::string_view subject)
    : Error("cannot " + std::string(action) + (subject.empty() ? "" : " ") + std::string(subject) + ": " +
            std::generic_category().message(code)),
      code_(code) {}

void throwErrno(std::string_view action, std::string_view subject) {
    throw SystemError(errno, action, subject);
}

} // namespace sandboxd
