#include "tests/e2e/everyday/dev_user.hpp"

#include <fmt/format.h>

namespace sandboxd::test {
namespace {

/// The layouts of the usual managers, each with a program that needs more than its own directory.
constexpr const char* managedHome = R"sh(
    cd ~
    data() { mkdir -p "${1%/*}"; echo "$2" >"$1"; }
    node=.nvm/versions/node/v99.0.0
    program $node/lib/node_modules/npm/bin/cli 'echo nvm'; program $node/bin/node 'echo v99.0.0'
    ln -s ../lib/node_modules/npm/bin/cli $node/bin/by-nvm
    program .cargo/bin/rustup 'cat "$RUSTUP_HOME/toolchains/stable/name"'; ln -s rustup .cargo/bin/by-rustup
    ln -s rustup .cargo/bin/cargo; data .rustup/toolchains/stable/name rustup; data .cargo/registry/crate cached
    program .pyenv/libexec/pyenv 'cat "$PYENV_ROOT/versions/$(cat "$PYENV_ROOT/version")/name"'
    program .pyenv/shims/by-pyenv "exec $HOME/.pyenv/libexec/pyenv"; data .pyenv/version 3; data .pyenv/versions/3/name pyenv
    mkdir .pyenv/bin; ln -s ../libexec/pyenv .pyenv/bin
    data conda/conda-meta/history ''; program conda/bin/conda true; program conda/condabin/conda true
    data conda/envs/e/conda-meta/history ''; data conda/envs/e/odd/name conda
    program conda/envs/e/bin/by-conda 'cat "${0%/*}/../odd/name"'
    mkdir -p sdk/go/pkg/tool; data sdk/go/src/runtime/name go; program sdk/go/bin/by-go 'cat "${0%/*}/../src/runtime/name"'
    program .local/bin/mise 'grep -o mise ~/.config/mise/config.toml; test -e "$MISE_DATA_DIR/installs/x"'
    mkdir -p .local/share/mise/shims .local/share/mise/installs/x; ln -s ~/.local/bin/mise .local/share/mise/shims/by-mise
    data .config/mise/config.toml "$(printf '[tools]\nx = "mise"')"
    program base/bin/python 'cat "$(dirname "$(readlink -f "$0")")/../lib/name"'; data base/lib/name virtualenv
    data venvs/v/pyvenv.cfg "home = $HOME/base/bin"; mkdir venvs/v/bin; ln -s ~/base/bin/python venvs/v/bin/by-virtualenv
    program apps/1.0/tool 'echo link'; ln -s 1.0 apps/current; mkdir bin; ln -s ../apps/current/tool bin/by-link
    PATH=~/$node/bin:~/.cargo/bin:~/.pyenv/shims:~/.pyenv/bin:~/conda/envs/e/bin:~/conda/condabin:~/sdk/go/bin:$PATH
    PATH=~/.local/share/mise/shims:~/venvs/v/bin:~/bin/:~/.local/bin:~/absent:$PATH
    cd - >/dev/null
)sh";

constexpr const char* callEachManager =
    R"( sh -ec 'for name in nvm rustup pyenv conda go mise virtualenv link; do by-$name; done; node --version')";

TEST_CASE("the programs on the caller's PATH are the ones that run") {
    const DevUser user;
    const std::string each = "nvm\nrustup\npyenv\nconda\ngo\nmise\nvirtualenv\nlink\nv99.0.0\n";
    CHECK(user.output(fmt::format("{0} RUSTUP_HOME=~/.rustup PYENV_ROOT=~/.pyenv MISE_DATA_DIR=~/.local/share/mise {1};"
                                  "dev {1}; sandboxctl run -q -p coding-agent -- {1};"
                                  "! sandboxctl run -q -- by-nvm; ! dev touch ~/.rustup/toolchains/new",
                                  managedHome, callEachManager)) == each + each + each);
}

TEST_CASE("plan and the evidence list the toolchains") {
    const DevUser user;
    const std::string listed = user.output(std::string(managedHome) + R"sh(
        sandboxctl plan -p dev --json -- true | jq .toolchains >~/planned
        sandboxctl run -p dev --json -- true | jq .evidence.toolchains | cmp - ~/planned
        sandboxctl plan -p dev -- true | grep ^toolchains:)sh");
    for (const char* name : {"nvm", "rustup", "pyenv", "conda", "go", "mise", "virtualenv", "programs"}) {
        CHECK_THAT(listed, has(fmt::format("{} ({}", name, user.daemon.home().native())));
    }
}

TEST_CASE("a search of the whole sandbox finds none of the tokens that lie beside the toolchains") {
    const DevUser user;
    const std::string found = user.output(std::string(managedHome) + R"sh(
        for file in .npmrc .netrc .pypirc .condarc .git-credentials .ssh/id_ed25519 .aws/credentials .config/gh/hosts.yml \
            .config/pip/pip.conf .config/git/credentials .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties \
            .cargo/credentials.toml .cargo/credentials .cargo/config.toml .cargo/bin/token .nvm/.npmrc $node/etc/npmrc \
            $node/.npmrc $node/lib/node_modules/npm/npmrc $node/bin/.env .pyenv/versions/3/pip.conf conda/.condarc \
            conda/condarc.d/a.yml conda/pkgs/urls.txt conda/envs/e/.condarc conda/envs/e/conda-meta/state \
            conda/envs/e/etc/conda/activate.d/keys.sh conda/envs/other/notes venvs/v/pip.conf venvs/v/bin/postactivate \
            venvs/v/.env bin/notes.txt bin/keys/key .local/bin/.env .local/share/keyrings/login .config/go/env \
            apps/1.0/license-key base/.netrc go/pkg/mod/cache/vcs/x/config; do
            data ~/$file decoy-token
        done
        printf '[env]\nKEY = "decoy-token"\n' >>~/.config/mise/config.toml
        git config --global http.extraHeader decoy-token; ln -s ~/.ssh/id_ed25519 ~/bin/key
        program ~/sdk/go/bin/go true; program ~/bin/mvn true; data ~/.m2/repository/jar cached; program ~/.ssh/tool true
        export PATH=$PATH:~:~/.cargo:~/.config:~/.ssh:/ GITHUB_TOKEN=decoy-token
        search='env | grep -c decoy-toke[n]; grep -rlsD skip decoy-toke[n] "$@" | wc -l'
        sh -c "$search" - ~
        dev sh -c "$search" - /tmp /home /run /etc /var /opt /workspace ~
        dev sh -c 'cat ~/.cargo/registry/crate ~/.m2/repository/jar'; dev)sh" +
                                          callEachManager + " | wc -l");
    CHECK(found == "1\n43\n0\n0\ncached\ncached\n9\n");
}

TEST_CASE("a hostile project cannot widen what is mounted") {
    const DevUser user;
    const std::string from = GENERATE("sandboxctl plan -p dev", "cd src; sandboxctl plan -p coding-agent");
    const std::string mounts = "(" + from + " --json -- true | jq -c '[.mounts[].host]')";
    CHECK(user.output(R"sh(
        program ~/private/bin/python true; mkdir ~/private/lib ~/private/conda-meta ~/bin
        ln -s "$PWD/bin/relay" ~/bin/relay; ln -s "$PWD/linked" ~/relayed
        export PATH=$PWD/.venv/bin:$PWD/bin:$PWD/linked:$PWD/up/private/bin:bin:.:~/relayed:~/bin:$PATH
        export VIRTUAL_ENV=$PWD/.venv RUSTUP_HOME=$PWD/rustup JAVA_HOME=$PWD/jdk PYENV_ROOT=$PWD/pyenv
        )sh" + mounts +
                      R"sh( >~/before
        mkdir -p .venv/bin bin rustup pyenv; echo "home = $HOME/private/bin" >.venv/pyvenv.cfg
        ln -s ~/private/bin/python .venv/bin/python; ln -s ~/private/bin/python bin/relay; program bin/rustup true
        ln -s ~/private/bin linked; ln -s ~ up; ln -s ~/private jdk; ln -s ~/private pyenv/versions
        )sh" + mounts +
                      " | cmp - ~/before; PATH=~/private/bin:$PATH;" + mounts + " | grep -c private/lib") == "1\n");
}

TEST_CASE("a project's virtualenv works on an interpreter of pyenv's or uv's, and names the flag for any other") {
    const DevUser user;
    const auto basedOn = [](const std::string& prefix) {
        return fmt::format("program {0}/bin/python 'echo based'; mkdir -p {0}/lib .venv/bin;"
                           "ln -sf {0}/bin/python .venv/bin; PATH=$PWD/.venv/bin:$PATH;",
                           prefix);
    };
    CHECK(user.output(basedOn("~/.pyenv/versions/3.99") + "dev python") == "based\n");
    CHECK(user.output(basedOn("~/.local/share/uv/python/cpython-3.99") + "dev python") == "based\n");
    const std::string flags = advisedFlags(user.attempt(basedOn("~/own") + "sandboxctl run -p dev -- true").err);
    CHECK(user.output(basedOn("~/own") + "sandboxctl run -p dev " + flags + " -- python") == "based\n");
}

TEST_CASE("a virtualenv that is named .env is not hidden") {
    const DevUser user;
    CHECK(
        user.output(
            "python3 -m venv --without-pip .env; . .env/bin/activate; dev python -c 'import sys; print(sys.prefix)'") ==
        (user.daemon.project() / ".env\n").native());
}

TEST_CASE("a file of the user's teaches sandboxd another manager") {
    const DevUser user;
    const std::string odd =
        "program ~/odd/run/tool 'cat $ODD/data/name'; mkdir -p ~/odd/data ~/.config/sandboxd/toolchains;"
        "echo odd >~/odd/data/name; PATH=~/odd/run:$PATH; file=~/.config/sandboxd/toolchains/odd.yaml;";
    CHECK(user.attempt(odd + "dev tool").exitCode == 1);
    CHECK(user.output(odd + "echo 'managers: [{name: odd, markers: [../data], root: [..], rootVariable: ODD, mounts: "
                            "[data]}]' >$file; dev tool") == "odd\n");
    CHECK_THAT(user.attempt(odd + "echo 'managers: [{name: odd, mount: [data]}]' >$file; dev tool").err,
               has("odd.yaml:1:") && has("did you mean \"mounts\""));
}

} // namespace
} // namespace sandboxd::test
