#include "daemon/git/flagged_names.hpp"

#include "tests/support/catch.hpp"

using namespace sandboxd;

TEST_CASE("each name under which lefthook and mise look for settings is flagged") {
    for (const char* start : {"lefthook", ".lefthook", ".config/lefthook"}) {
        for (const char* local : {"", "-local"}) {
            for (const char* end : {".yml", ".yaml", ".toml", ".json", ".jsonc"}) {
                CHECK(files::reasonToFlag(std::string(start) + local + end));
            }
        }
    }
    for (const char* path : {".lefthook/pre-commit/x", ".lefthook-local/pre-push/x", "mise.toml", "web/MISE.local.toml",
                             ".mise.ci.local.toml", "mise/config.toml", "mise/conf.d/a.toml", ".mise/config.dev.toml",
                             ".config/mise.toml", ".config/mise/conf.d/a.toml", ".miserc.toml", ".tool-versions"}) {
        CAPTURE(path);
        CHECK(files::reasonToFlag(path));
    }
}

TEST_CASE("the project settings of each agent that has a profile are flagged") {
    for (const char* path : {".claude/settings.json", ".codex/config.toml", "web/.gemini/settings.json",
                             ".opencode/plugin/a.ts", "opencode.json", "opencode.jsonc"}) {
        CAPTURE(path);
        CHECK(files::reasonToFlag(path));
    }
}

TEST_CASE("names that only resemble flagged ones are not, unless a link would lead to one") {
    for (const char* path : {"", "docs/lefthook.md", "node_modules/lefthook/package.json", "promise.toml", "bin/mise",
                             "config.toml", ".config", ".gitignore", ".github/x"}) {
        CAPTURE(path);
        CHECK_FALSE(files::reasonToFlag(path));
    }
    CHECK(files::reasonToFlag(".config", {}, true));
    CHECK(files::reasonToFlag("ci", {"ci/deploy"}) == files::protectedByPolicy);
}
