#include "common/sys/file.hpp"
#include "common/sys/process.hpp"
#include "tests/e2e/agent/with_agent.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <regex>

namespace sandboxd::test {
namespace {

/// All of a page's fenced blocks in that language, one after the other.
std::string blocksOf(const std::string& page, const std::string& language) {
    const std::string text = readFile(sourceRoot() / page);
    const std::string fence = "```" + language + '\n';
    std::string blocks;
    for (std::size_t start = text.find(fence); start != std::string::npos; start = text.find(fence, start)) {
        start += fence.size();
        blocks.append(text, start, text.find("```\n", start) - start);
    }
    REQUIRE_FALSE(blocks.empty());
    return blocks;
}

/// A user whose `claude` is the stand-in agent. It ignores its prompt, and commits a line.
struct Reader : WithAgent<User> {
    Reader() {
        std::filesystem::permissions(installed.write("claude", "#!/bin/sh\nexec standin\n"),
                                     std::filesystem::perms(0755));
        profile("claude", "extends: standin\nprogram: claude\n");
    }
};

} // namespace

TEST_CASE_METHOD(Reader, "the README's commands work as they stand") {
    const auto npm = findProgram("npm");
    SKIP_UNLESS(npm, "needs npm");
    // Only the port differs, since the machine's own 8080 may be taken.
    const auto withFreePort = [port = std::to_string(freePort())](const std::string& text) {
        return boost::replace_all_copy(text, "8080", port);
    };
    for (const auto& entry : std::filesystem::directory_iterator(sourceRoot() / "examples/web")) {
        daemon.project().write("examples/web" / entry.path().filename(), withFreePort(readFile(entry.path())));
    }
    daemon.project().write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n");
    daemon.project().write("package.json", R"({"scripts": {"postinstall": "echo ran >installed"}})");

    const std::string printed =
        withKey("PATH=$PATH:" + npm->parent_path().native() + "\n" + withFreePort(blocksOf("README.md", "sh")));
    CHECK_THAT(printed, has("Hello from a sandbox") && has("examples\n") && !has("real-key"));
    CHECK(host("git log --format=%s; cat installed") == "second\nfirst\nran\n");
}

TEST_CASE_METHOD(Reader, "the commands of the guide to agents work as they stand") {
    SKIP_UNLESS(findProgram("make"), "needs make");
    daemon.project().write("Makefile", "test:; @grep -q two file && echo passed\n");

    const std::string printed = withKey(blocksOf("docs/guides/run-an-agent.md", "sh"));
    CHECK_THAT(printed, has("\n+two\n") && has("\npassed\n") && !has("real-key"));
    CHECK(host("git log --format=%s; cat file") == "second\nfirst\none\ntwo\n");
    CHECK(host("sandboxctl exec -q nightly -e STANDIN_KEY=real-key -- cat file") == "one\ntwo\ntwo\n");
}

TEST_CASE("the README's policy is valid") {
    const Daemon daemon;
    const HostPath policy = daemon.project().write("install.yaml", blocksOf("README.md", "yaml"));
    CHECK(daemon.ctl({"policy", "validate", policy}).exitCode == 0);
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

TEST_CASE("every test that the security page names exists") {
    std::string sources;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(sourceRoot() / "tests")) {
        if (entry.path().extension() == ".cpp") {
            sources += readFile(entry.path());
        }
    }
    const std::string page = readFile(sourceRoot() / "docs/security.md");
    std::size_t named = 0;
    for (std::size_t at = page.find("| \""); at != std::string::npos; at = page.find("| \"", at + 1), ++named) {
        const std::string name = page.substr(at + 2, page.find(" |", at + 2) - at - 2);
        CAPTURE(name);
        const bool exists = sources.find(name) != std::string::npos;
        CHECK(exists);
    }
    CHECK(named > 30);
}

} // namespace sandboxd::test
