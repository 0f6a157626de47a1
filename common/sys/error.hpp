#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sandboxd {

/// The one way to fail. `what()` says what was tried, the cause and, after a semicolon, what the user can do.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& problem) : std::runtime_error(problem) {}
    Error(const std::string& problem, const std::string& remedy)
        : std::runtime_error(remedy.empty() ? problem : problem + "; " + remedy) {}
};

/// A failed system call: "cannot ACTION: REASON".
class SystemError : public Error {
public:
    SystemError(int code, std::string_view action, std::string_view subject = {});
    [[nodiscard]] int code() const { return code_; }

private:
    int code_;
};

[[noreturn]] void throwErrno(std::string_view action, std::string_view subject = {});

/// Passes a system call's result through, or throws: `checked(::mkdir(…), "create", path)`.
template <typename Result>
Result checked(Result result, std::string_view action, std::string_view subject = {}) {
    if (result < 0) {
        throwErrno(action, subject);
    }
    return result;
}

} // namespace sandboxd
