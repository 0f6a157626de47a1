#include "common/sys/file.hpp"
#include "daemon/helpers/channel.hpp"
#include "tests/support/catch.hpp"

namespace sandboxd::test {
namespace {

ProcessSpec sampleCommand() {
    ProcessSpec spec;
    spec.command = {"printf", "", "\xff not UTF-8", std::string(100'000, 'x')};
    spec.environment = {"A=b"};
    return spec;
}

std::string bytesOf(const ProcessSpec& spec) {
    return readFile(procPath(jail::writeDocument(spec).get()));
}

TEST_CASE("a helper reads a document as the daemon wrote it") {
    const auto read = jail::readDocument<ProcessSpec>(jail::writeDocument(sampleCommand()).get());
    CHECK(read.command == sampleCommand().command);
    CHECK(read.environment == sampleCommand().environment);
}

TEST_CASE("a helper refuses a document of another layout, and one that is cut short") {
    CHECK_THROWS_WITH(jail::readDocument<jail::InitSpec>(jail::writeDocument(sampleCommand()).get()),
                      has("different releases"));
    std::string bytes = bytesOf(sampleCommand());
    bytes.pop_back();
    CHECK_THROWS_WITH(jail::readDocument<ProcessSpec>(memoryFile(bytes).get()), has("cut short"));
}

} // namespace
} // namespace sandboxd::test
