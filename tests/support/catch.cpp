#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.hpp"

#include "tests/support/failure_notes.hpp"

#include <csignal>
#include <iostream>
#include <utility>

namespace sandboxd::test {
namespace {

#if CATCH_VERSION_MAJOR >= 3
using ListenerBase = Catch::EventListenerBase;
#else
using ListenerBase = Catch::TestEventListenerBase;
#endif

constexpr int skipCode = 77;

std::string failureNotes;
bool skipped = false;
bool anyRan = false;

struct FailureNotePrinter : ListenerBase {
    using ListenerBase::ListenerBase;
    void testCaseEnded(const Catch::TestCaseStats& stats) override {
        std::cout << (stats.totals.assertions.allOk() ? "" : failureNotes);
        failureNotes.clear();
        anyRan = !std::exchange(skipped, false) || anyRan;
    }
};
CATCH_REGISTER_LISTENER(FailureNotePrinter)

} // namespace

void noteOnFailure(const std::string& text) {
    failureNotes += text + '\n';
}

void noteSkip(const std::string& reason) {
    skipped = true;
    std::cout << "SKIPPED: " << Catch::getResultCapture().getCurrentTestName() << ": " << reason << '\n';
}

} // namespace sandboxd::test

int main(int argc, char** argv) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    if (Catch::Session().run(argc, argv) != 0) {
        return 1;
    }
    return sandboxd::test::anyRan ? 0 : sandboxd::test::skipCode;
}
