#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <regex>

namespace sandboxd::test {
namespace {

std::string readmeBlock(const std::string& language) {
    const std::string readme = readFile(sourceRoot() / "README.md");
    const std::string fence = "```" + language + '\n';
    const std::size_t start = readme.find(fence);
    REQUIRE(start != std::string::npos);
    return readme.substr(start + fence.size(), readme.find("```\n", start) - start - fence.size());
}

} // namespace

TEST_CASE("the README's commands work as they stand") {
    const Daemon daemon;
    // Only the port differs, since the machine's own 8080 may be taken.
    const auto withFreePort = [port = std::to_string(freePort())](const std::string& text) {
        return boost::replace_all_copy(text, "8080", port);
    };
    for (const auto& entry : std::filesystem::directory_iterator(sourceRoot() / "examples/web")) {
        daemon.project().write("examples/web" / entry.path().filename(), withFreePort(readFile(entry.path())));
    }
    Command shell = daemon.ctlCommand({});
    shell.words = {"sh", "-ec", withFreePort(readmeBlock("sh"))};
    shell.environment["PATH"] = (installation::prefix() / "bin").native() + ":/usr/local/bin:/usr/bin:/bin";
    shell.environment["SANDBOXD_SOCKET"] = daemon.socket();

    const Outcome outcome = run(shell);
    CHECK(outcome.exitCode == 0);
    CHECK_THAT(outcome.out, has("examples") && has("note") && has("healthy"));
    CHECK_FALSE(std::filesystem::exists(daemon.project() / "note"));
}

TEST_CASE("the README's policy is valid") {
    const Daemon daemon;
    CHECK(daemon.ctl({"policy", "validate", daemon.project().write("install.yaml", readmeBlock("yaml"))}).exitCode ==
          0);
}

TEST_CASE("the README links every page of the manual, and every link between pages leads somewhere") {
    const HostPath docs = sourceRoot() / "docs";
    const std::string readme = readFile(sourceRoot() / "README.md");
    std::vector<HostPath> pages{sourceRoot() / "README.md"};
    for (const auto& entry : std::filesystem::recursive_directory_iterator(docs)) {
        if (entry.path().extension() == ".md") {
            CHECK_THAT(readme, has("(" + pages.emplace_back(entry).lexically_relative(sourceRoot()).native() + ")"));
        }
    }
    const std::regex link(R"(\]\(([^):#]+)[)#])");
    for (const HostPath& page : pages) {
        const std::string text = readFile(page);
        for (std::sregex_iterator found(text.begin(), text.end(), link); found != std::sregex_iterator(); ++found) {
            CAPTURE(page, found->str(1));
            CHECK(std::filesystem::exists(page.parent_path() / found->str(1)));
        }
    }
}

} // namespace sandboxd::test
