# shellcheck shell=bash
# For each tool chain, set_up_NAME writes a small project and sets the variables that its users have, and work_NAME is
# what they then run. What the work prints must be the same inside and outside, so it prints no times.

write() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
on_path() { PATH=$HOME/$1:$PATH; }

write_c() {
    write main.c <<<'#include <stdio.h>
int main(void) { printf("built by %s\n", __VERSION__); }'
}

set_up_make() {
    write_c
    write Makefile <<<$'check: main\n\t./main'
}
work_make() { make -j2 && cksum main; }

set_up_cmake() {
    write_c
    write CMakeLists.txt <<<'cmake_minimum_required(VERSION 3.16)
project(sample C)
find_package(Threads REQUIRED)
add_executable(main main.c)
enable_testing()
add_test(NAME main COMMAND main)'
}
work_cmake() { cmake -G Ninja -B build >&2 && cmake --build build && ctest --test-dir build | grep 'tests passed' && cksum build/main; }

set_up_cargo() {
    on_path .cargo/bin
    # One dependency, fetched beforehand from a registry that is a local repository.
    local registry=$HOME/projects/registry
    cargo new -q --lib --vcs none "$registry/adder"
    (cd "$registry/adder" && cargo package -q --offline --no-verify --allow-dirty)
    local crate=$registry/adder/target/package/adder-0.1.0.crate
    write "$registry/index/config.json" <<<"{\"dl\": \"file://${crate%/*}/{crate}-{version}.crate\"}"
    write "$registry/index/ad/de/adder" <<<"{\"name\": \"adder\", \"vers\": \"0.1.0\", \"deps\": [], \"features\": {}, \
\"cksum\": \"$(sha256sum <"$crate" | cut -c1-64)\"}"
    (cd "$registry/index" && git init -q && git add -A && git commit -qm index)
    rm -rf "$HOME/.cargo/registry"
    write .cargo/config.toml <<<"registries.local.index = 'file://$registry/index'"
    cargo init -q --lib --name sample --vcs none
    echo 'adder = {version = "0.1", registry = "local"}' >>Cargo.toml
    write src/lib.rs <<<'#[test] fn adds() { assert_eq!(adder::add(2, 2), 4); }'
    cargo fetch
}
work_cargo() { rustc --version && cargo test --offline | grep -o 'test result: .* failed'; }

set_up_go() {
    on_path micromamba/envs/go/bin
    export CGO_ENABLED=0 GOPROXY=off
    go mod init example.test/sample
    # One dependency, fetched beforehand from a proxy that is a local directory.
    local proxy=$HOME/projects/proxy
    write "$proxy/example.test/adder@v1.0.0/go.mod" <<<'module example.test/adder'
    write "$proxy/example.test/adder@v1.0.0/adder.go" <<<$'package adder\nfunc Add(a, b int) int { return a + b }'
    write "$proxy/example.test/adder/@v/v1.0.0.mod" <<<'module example.test/adder'
    write "$proxy/example.test/adder/@v/v1.0.0.info" <<<'{"Version": "v1.0.0"}'
    (cd "$proxy" && zip -qrD example.test/adder/@v/v1.0.0.zip example.test/adder@v1.0.0)
    GOPROXY=file://$proxy GOSUMDB=off go get example.test/adder@v1.0.0
    write main.go <<<'package main
import "example.test/adder"
func main() { println(twice(2)) }
func twice(n int) int { return adder.Add(n, n) }'
    write main_test.go <<<'package main
import "testing"
func TestTwice(t *testing.T) { if twice(2) != 4 { t.Fail() } }'
}
# Without -trimpath the program holds the path of the module cache, which is in another home inside.
work_go() { go version && go test -count=1 -v | grep -x PASS && go build -trimpath && cksum sample; }

set_up_maven() {
    local plugins=/usr/share/maven-repo/org/apache/maven/plugins pins=
    for plugin in maven-compiler-plugin maven-resources-plugin; do
        pins+="<plugin><artifactId>$plugin</artifactId>"
        pins+="<version>$(find $plugins/$plugin -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -V | tail -1)</version></plugin>"
    done
    # The distribution's repository stands in for what earlier builds downloaded.
    [[ -d $HOME/.m2 ]] || { mkdir "$HOME/.m2" && cp -rs /usr/share/maven-repo "$HOME/.m2/repository"; }
    write pom.xml <<<"<project><modelVersion>4.0.0</modelVersion>
<groupId>test.example</groupId><artifactId>sample</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency>
<groupId>org.apache.commons</groupId><artifactId>commons-lang3</artifactId><version>debian</version>
</dependency></dependencies>
<build><plugins>$pins</plugins></build></project>"
    write src/main/java/Main.java <<<'public class Main {
    static final String EMPTY = org.apache.commons.lang3.StringUtils.EMPTY;
    public static void main(String[] words) { System.out.println(Runtime.version()); }
}'
}
# Java takes the home directory from the user database, which does not know the one that was made for these runs.
work_maven() {
    MAVEN_OPTS="-Duser.home=$HOME" mvn -q -B -o compile >&2 && java -cp target/classes Main && cksum target/classes/*
}

set_up_vite() {
    export NVM_DIR=$HOME/.nvm
    on_path .nvm/versions/node/v22/bin
    cp -a "$HOME"/downloads/web/. .
    npm pkg set scripts.build='tsc --noEmit src/*.ts --skipLibCheck --module esnext --moduleResolution bundler && vite build'
    npm pkg set scripts.test='vitest run'
    write .gitignore <<<$'node_modules\ndist'
    write index.html <<<'<script type="module" src="/src/main.ts"></script>'
    write src/main.ts <<<'export const twice = (n: number) => 2 * n; console.log(twice(2));'
    write main.test.js <<<'import {expect, test} from "vitest"; import {twice} from "./src/main.ts";
test("twice", () => expect(twice(2)).toBe(4));'
    # The next call renames the cache directory that this one leaves.
    npx vite optimize
}
work_vite() {
    node --version && npm run build >&2 && NO_COLOR=1 npm test | grep -o 'Tests .*' && npx vite optimize --force >&2 &&
        cksum dist/assets/*
}

set_up_pnpm() {
    on_path .nvm/versions/node/v22/bin
    on_path .npm-global/bin
    write library/package.json <<<'{"name": "library", "version": "1.0.0"}'
    write library/index.js <<<'module.exports = "from the library";'
    (cd library && npm pack --silent --pack-destination ..)
    write package.json <<<'{"dependencies": {"library": "file:library-1.0.0.tgz"}}'
}
work_pnpm() { pnpm --version && pnpm install --offline >&2 && pnpm exec node -p 'require("library")' && ls -A; }

write_pytest() {
    write test_sample.py <<<'import numpy
def test_product(tmp_path):
    numpy.save(tmp_path / "a", numpy.eye(3) @ numpy.eye(3))
    assert numpy.load(tmp_path / "a.npy").sum() == 3'
}
run_pytest() { python -c 'import sys; print(sys.version, sys.prefix, sys.base_prefix)' && python -m pytest -q | grep -o '^1 passed'; }

set_up_virtualenv() {
    write_pytest
    "$HOME/micromamba/envs/science/bin/python" -m venv --clear --system-site-packages "$HOME/.virtualenvs/sample"
    # shellcheck disable=SC1091
    . "$HOME/.virtualenvs/sample/bin/activate"
}
work_virtualenv() { run_pytest; }

set_up_conda() {
    write_pytest
    export CONDA_PREFIX=$HOME/micromamba/envs/science
    on_path micromamba/envs/science/bin
}
work_conda() { run_pytest; }

set_up_pyenv() {
    export PYENV_ROOT=$HOME/.pyenv
    on_path .pyenv/bin
    pyenv rehash
    on_path .pyenv/shims
    pyenv local "$(pyenv versions --bare | tail -1)"
    write test_sample.py <<<'import sqlite3, ssl, unittest
class Sample(unittest.TestCase):
    def test_query(self): self.assertEqual(sqlite3.connect("db").execute("select 1").fetchone(), (1,))'
}
work_pyenv() { python -c 'import sys; print(sys.version, sys.prefix)' && python -m unittest 2>&1 | tail -1; }

set_up_uv() {
    on_path .local/bin
    write pyproject.toml <<<$'[project]\nname = "sample"\nversion = "1"\nrequires-python = ">=3"'
}
work_uv() { uv --version && uv run --offline python -c 'import sys; print(sys.version, sys.prefix)' && ls -A; }

set_up_mise() {
    on_path .local/bin
    export MISE_OFFLINE=1
    mkdir -p "$HOME/.local/share/mise/installs/node"
    [[ -d $HOME/.local/share/mise/installs/node/22.0.0 ]] ||
        cp -al "$HOME/.nvm/versions/node/v22" "$HOME/.local/share/mise/installs/node/22.0.0"
    write .tool-versions <<<'node 22.0.0'
    mise reshim
    on_path .local/share/mise/shims
}
work_mise() { node -p 'process.version + " " + process.execPath'; }

set_up_ruby() {
    on_path micromamba/envs/ruby/bin
    write Rakefile <<<'require "minitest/test_task"
Minitest::TestTask.create'
    write test/test_sample.rb <<<'require "json"
class TestSample < Minitest::Test
  def test_json = assert_equal([1], JSON.parse("[1]"))
end'
}
work_ruby() { ruby --version && rake test | grep assertions,; }

set_up_perl() { write t/sample.t <<<'use Test::More; use File::Temp "tempfile"; ok(scalar tempfile()); done_testing;'; }
work_perl() { prove | grep Result; }

set_up_lfs() {
    git lfs install --skip-repo
    git lfs track '*.bin'
}
work_lfs() { seq 1000 >big.bin && git add -A && git commit -qm big && rm big.bin && git checkout -q . && git lfs ls-files && cksum big.bin; }

set_up_chromium() { write page.html <<<'<p id=p></p><script>p.textContent = 6 * 7</script>'; }
work_chromium() {
    chromium --headless --disable-gpu --disable-background-networking --disable-component-update \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$(mktemp -d)" --dump-dom page.html | grep '>42<'
}
