#include "common/sys/file.hpp"
#include "daemon/helpers/tree_stream.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

#include <fcntl.h>
#include <random>

namespace sandboxd::test {

TEST_CASE("no stream, however it is altered, writes outside its destination") {
    const TempDir source;
    source.write("top/aa/bb/cc", "inner");
    source.write("top/zz/victim", "theirs");
    std::filesystem::create_directory_symlink("../../beside", source / "top/yy");
    const Fd sent = memoryFile("");
    const jail::SkipReport ignore = [](const std::string&, const std::string&) {};
    jail::sendTree(openFile(source.path(), O_PATH).get(), "top", sent.get(), ignore);
    const std::string stream = readFile(procPath(sent.get()));

    const auto receive = [&](const std::string& bytes) {
        const TempDir around;
        around.write("beside/victim", "mine");
        around.write("victim", "mine");
        std::filesystem::create_directory(around / "into");
        std::uint64_t files = 0;
        try {
            files = jail::receiveTree(memoryFile(bytes).get(), openFile(around / "into", O_PATH).get(), "top",
                                      {.skipped = ignore})
                        .files;
        } catch (const Error&) {
            files = 0;
        }
        CHECK(readFile(around / "beside/victim") + readFile(around / "victim") == "minemine");
        CHECK(std::distance(std::filesystem::directory_iterator(around / "into"), {}) <= 1);
        return files;
    };
    const auto with = [&](const std::string& from, const std::string& to) {
        return std::string(stream).replace(stream.find(from), from.size(), to);
    };
    CHECK(receive(stream) == 3);
    CHECK(receive(with("zz/victim", "yy/victim")) == 2);
    CHECK(receive(with("zz/victim", "../victim")) == 0);
    CHECK(receive(with("zz/victim", "/z/victim")) == 0);
    CHECK(receive(stream.substr(0, stream.size() - 1)) == 0);
    std::mt19937 random(11);
    for (int round = 0; round < 200; ++round) {
        std::string altered = stream;
        altered[random() % altered.size()] = std::string_view("./\0\x01y\xff", 6)[random() % 6];
        receive(altered);
    }
}

} // namespace sandboxd::test
