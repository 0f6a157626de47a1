#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.hpp"

#include <csignal>
#include <iostream>

namespace sandboxd::test {

void noteSkip(const std::string& reason) {
    std::cout << "SKIPPED: " << Catch::getResultCapture().getCurrentTestName() << ": " << reason << '\n';
}

} // namespace sandboxd::test

int main(int argc, char** argv) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}
