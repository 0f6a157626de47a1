#include "client/cli/parser.hpp"
#include "client/commands/command_table.hpp"
#include "common/policy/catalog.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "tests/client/scripted_daemon.hpp"
#include "tests/support/catch.hpp"

#include <boost/algorithm/string.hpp>
#include <set>
#include <sstream>
#include <unistd.h>

namespace sandboxd::test {
namespace {

client::Invocation parsed(const Words& words) {
    return client::parseCommandLine(client::commandTable(), words);
}

void collectCommands(const client::Command& group, const Words& path, std::map<Words, const client::Command*>& found) {
    for (const client::Command& command : group.subcommands) {
        Words longer = path;
        longer.emplace_back(command.name);
        if (command.handler != nullptr && !command.hidden) {
            found[longer] = &command;
        }
        collectCommands(command, longer, found);
    }
}

std::map<Words, const client::Command*> everyCommand() {
    std::map<Words, const client::Command*> found;
    collectCommands(client::commandTable(), {}, found);
    return found;
}

std::string manPage(const std::string& name) {
    std::string text = readFile(installation::prefix() / "share/man" / name);
    boost::replace_all(text, "\\-", "-");
    for (const char* font : {"\\fB", "\\fI", "\\fR"}) {
        boost::erase_all(text, font);
    }
    return text;
}

std::string between(const std::string& text, const std::string& start, const std::string& end) {
    const std::size_t first = text.find(start);
    REQUIRE(first != std::string::npos);
    return text.substr(first + start.size(), text.find(end, first + start.size()) - first - start.size());
}

std::set<std::string> longOptionsIn(const std::string& text) {
    Words words;
    boost::split(words, text, !(boost::is_lower() || boost::is_any_of("-")));
    std::erase_if(words, [](const std::string& word) { return !word.starts_with("--"); });
    return {words.begin(), words.end()};
}

std::string outputOf(const ScriptedDaemon& daemon, const Words& words, const ClientOptions& options = {}) {
    Client client(daemon, words, options);
    CHECK(client.wait() == 0);
    return client.out();
}

template <typename Enum>
void checkChoices(const std::string& keys, const std::string& key) {
    for (const auto& name : enumNames<Enum>()) {
        CHECK_THAT(between(keys, ".TP\n" + key, ".TP"), has(name));
    }
}

} // namespace

TEST_CASE("a command starts after --, or else at the first word that is not an option") {
    CHECK(parsed({"run", "-t", "--", "-p", "--help"}).arguments.trailing() == Words{"-p", "--help"});
    CHECK(parsed({"run", "-tp", "dev", "git", "log", "-p", "--", "a"}).arguments.trailing() ==
          Words{"git", "log", "-p", "--", "a"});
    CHECK(parsed({"run", "--ro", "a", "check", "[a,b]"}).arguments.trailing() == Words{"check", "[a,b]"});
    CHECK(parsed({"exec", "web", "ls", "--help"}).arguments.trailing() == Words{"ls", "--help"});
    CHECK(parsed({"policy", "validate", "--", "-odd.yaml"}).arguments.values("FILE") == Words{"-odd.yaml"});
    CHECK(parsed({"policy", "learn", "--from", "a", "b", "--from", "c"}).arguments.values("from") ==
          Words{"a", "b", "c"});
}

TEST_CASE("a word in brackets arrives as it was typed") {
    const std::string word = GENERATE("[id]", "[]", "[a,b]", "[[a]]", "a]");
    CHECK(parsed({"changes", "discard", "r1", word}).arguments.values("PATH") == Words{word});
    CHECK(parsed({"changes", "discard", "r1", "--", word}).arguments.values("PATH") == Words{word});
    CHECK(parsed({"policy", "learn", "--from=" + word, word}).arguments.values("from") == Words{word, word});
    CHECK(parsed({"--socket", word, "run", "-p" + word, word}).arguments.value("policy") == word);
    CHECK(parsed({"run", "echo", word}).arguments.trailing() == Words{"echo", word});
    CHECK_THAT(parsed({"run", "--runtime", word}).usageError.value_or(""), has('"' + word + "\" is not one of"));
}

TEST_CASE("sandboxctl(1) names every command that exits as its workload") {
    const std::string section = between(manPage("man1/sandboxctl.1"), ".SH EXIT STATUS", ".SH");
    for (const auto& [path, command] : everyCommand()) {
        if (command->exitsAsWorkload) {
            const std::string name = boost::join(path, " ");
            CHECK_THAT(section, has(".B " + name + "\n") || has(".BR " + name + " ,"));
        }
    }
}

TEST_CASE("--socket and --json are taken anywhere before the workload's words") {
    for (const Words& words :
         {Words{"--socket", "s", "--json", "service", "list"}, Words{"service", "--socket=s", "list", "--json"}}) {
        CHECK(parsed(words).arguments.value("socket") == "s");
        CHECK(parsed(words).arguments.json());
    }
    CHECK(parsed({"--version"}).answer == "sandboxctl " + std::string(installation::version()) + "\n");
}

TEST_CASE("every command and option is in --help, in sandboxctl(1) and in completion") {
    const ScriptedDaemon daemon;
    const std::string page = manPage("man1/sandboxctl.1");
    for (const auto& [path, command] : everyCommand()) {
        const std::string name = boost::join(path, " ");
        INFO(name);
        Words words = path;
        words.emplace_back("--help");
        const std::string help = parsed(words).answer.value_or("");
        words.back() = "--";
        words.insert(words.begin(), {"__complete", "--"});
        const std::string offered = outputOf(daemon, words);
        CHECK_THAT(help, has("--json"));
        const std::string entry = between(page, ".SS \"sandboxctl " + name + " ", "\n.S");
        for (const auto& option : command->options) {
            for (const std::string& text : {help, entry, offered}) {
                CHECK(longOptionsIn(text).contains("--" + std::string(option.name)));
            }
        }
    }
}

TEST_CASE("the page of commands names every command") {
    const std::string page = between(readFile(sourceRoot() / "docs/commands.md"), "| command |", "\n\n");
    for (const auto& [path, command] : everyCommand()) {
        CAPTURE(path);
        CHECK_THAT(between(page, "`" + path.front(), " | ") + path.front(), has(path.back()));
    }
}

TEST_CASE("completion offers ids from the disk, and from a daemon that holds its lock") {
    ScriptedDaemon daemon;
    daemon.home().write(".config/sandboxd/policies/mine.yaml", "id: mine");
    daemon.home().write(".config/sandboxd/services/web/service.yaml", "");
    daemon.home().write(".config/sandboxd/services/w;rm/service.yaml", "");
    CHECK(outputOf(daemon, {"__complete", "--", "run", "-tp", "mi"}) == "nothing\nmine\nminimal\n");
    CHECK(outputOf(daemon, {"__complete", "--", "run", "-p", "./"}) == "files\n");
    CHECK(outputOf(daemon, {"__complete", "--", "service", "up", "w"}) == "directories\nweb\n");
    CHECK(outputOf(daemon, {"__complete", "--", "exec", "web", "--", "l"}) == "command 3\n");

    daemon.home().write("scripted.sock.lock", std::to_string(::getpid()));
    Client client(daemon, {"__complete", "--", "service", "logs", ""});
    daemon.next();
    daemon.answer(parseJson(R"({"services": [{"id": "api"}]})"));
    client.wait();
    CHECK(client.out() == "nothing\napi\nweb\n");
}

TEST_CASE("the bash script completes") {
    const ScriptedDaemon daemon;
    const std::string script = R"(. "$1"; COMP_LINE=$2; COMP_POINT=${#2}; _sandboxctl "$0"; echo "${COMPREPLY[*]}")";
    CHECK(outputOf(daemon,
                   {"-c", script, installation::program("sandboxctl"),
                    sourceRoot() / "client/completion/sandboxctl.bash", "sandboxctl run -e A=b --runtime "},
                   {.program = "bash"}) == "native bwrap unshare\n");
}

TEST_CASE("the fish script completes") {
    const auto fish = findProgram("fish");
    SKIP_UNLESS(fish, "fish is not installed");
    const ScriptedDaemon daemon;
    CHECK(outputOf(daemon,
                   {"-c", "set -p PATH $argv[1]; source $argv[2]; complete -C 'sandboxctl run -p minim'",
                    installation::prefix() / "bin", sourceRoot() / "client/completion/sandboxctl.fish"},
                   {.program = *fish}) == "minimal\n");
}

TEST_CASE("sandboxd(8) has exactly the daemon's flags") {
    SKIP_UNLESS(exists(installation::program("sandboxd")), "sandboxd is not built");
    const ScriptedDaemon unused;
    CHECK(longOptionsIn(between(manPage("man8/sandboxd.8"), ".SH OPTIONS", ".SH")) ==
          longOptionsIn(outputOf(unused, {"--help"}, {.program = installation::program("sandboxd")})));
}

TEST_CASE("sandboxd-policy(5) has exactly the format's keys, with their defaults and choices") {
    const std::string page = manPage("man5/sandboxd-policy.5");
    const std::string keys = between(page, ".SH KEYS", ".SH");
    std::set<std::string> documented;
    std::istringstream lines(keys);
    for (std::string line; std::getline(lines, line);) {
        if (line == ".TP" && std::getline(lines, line)) {
            documented.insert(line);
        }
    }

    // These make the writer show the keys that depend on them.
    Policy full;
    full.filesystem.project = ProjectMode::Overlay;
    full.filesystem.rootPath = "/";
    full.filesystem.homeFiles["file"] = "";
    full.filesystem.login.emplace();
    const Json defaults = parseJson(policyToJsonText({}));
    const Json written = parseJson(policyToJsonText(full));
    std::set<std::string> actual{"extends"};
    for (auto section = written.begin(); section != written.end(); ++section) {
        if (!section->is_object()) {
            actual.insert(section.key());
            continue;
        }
        for (auto entry = section->begin(); entry != section->end(); ++entry) {
            const Json usual = defaults[section.key()].value(entry.key(), Json::array());
            const std::string shown =
                usual.is_structured() ? "" : " [" + boost::erase_all_copy(usual.dump(), "\"") + "]";
            actual.insert(section.key() + '.' + entry.key() + shown);
        }
    }
    CHECK(documented == actual);

    checkChoices<Enforcement>(keys, "enforcement.mode");
    checkChoices<Control>(keys, "enforcement.requiredControls");
    checkChoices<RootKind>(keys, "filesystem.root");
    checkChoices<ProjectMode>(keys, "filesystem.project");
    checkChoices<MountMode>(keys, "filesystem.mounts");
    checkChoices<NetworkMode>(keys, "network.mode");
    checkChoices<DnsMode>(keys, "network.dns");
    checkChoices<SyscallProfile>(keys, "syscalls.profile");
    CHECK(policyFromText(between(page, ".SH EXAMPLE\n.nf\n", ".fi\n"), "example.yaml").id == "npm-install");
}

} // namespace sandboxd::test
