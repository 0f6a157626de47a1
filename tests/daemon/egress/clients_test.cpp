// Real programs, with only the variables of `proxyEnv`. Servers are at 127.0.0.2, which NO_PROXY does not name.

#include "common/policy/proxy_environment.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "tests/daemon/egress/rig.hpp"
#include "tests/support/catch.hpp"

#include <fmt/format.h>
#include <unistd.h>

using namespace sandboxd;
using namespace sandboxd::net;
using namespace sandboxd::test;

namespace {

const std::string siteAddress = "127.0.0.2";

struct Site {
    /// Runs `script` in `folder`, and gives all that it printed.
    std::string run(const std::string& script) {
        std::vector<std::string> environment{"PATH=/usr/local/bin:/usr/bin:/bin",
                                             "HOME=" + folder.path().string(),
                                             "SANDBOX_EGRESS_SOCKET=" + rig.socketPath().string(),
                                             "CONNECT=" + helper,
                                             "PLAIN=http://" + plain->at(siteAddress),
                                             "SECURE=https://" + secure->at(siteAddress),
                                             "CA=" + authority.certificateFile().string()};
        for (auto [name, value] : proxyEnvironment(rig.proxyPort())) {
            if (const std::size_t at = value.find(connectHelperInside); at != std::string::npos) {
                value.replace(at, std::string_view(connectHelperInside).size(), helper);
            }
            environment.push_back(fmt::format("{}={}", name, value));
        }
        const Fd output = memoryFile("");
        Process({.command = {"timeout", "120", "sh", "-ec", script},
                 .environment = environment,
                 .descriptors = {-1, output.get(), output.get()},
                 .directory = folder.path()})
            .wait();
        return readFile(procPath(output.get()));
    }

    /// How many attempts brought something back. Ends the sandbox.
    std::ptrdiff_t fetches() {
        return std::ranges::count_if(rig.stop(), [](const Logged& event) { return event.bytesReceived > 0; });
    }

    std::string helper = installation::helper("sandboxd-connect").string();
    TempDir folder;
    HostPath page = folder.write("www/page", "the page");
    Authority authority;
    HttpServer plain{filesOf(folder / "www"), nullptr, siteAddress};
    // Through a proxy, npm holds the certificate of an address against "localhost".
    HttpServer secure{filesOf(folder / "www"), authority.issue("DNS:localhost,IP:" + siteAddress), siteAddress};
    EgressRig rig{policyListing({siteAddress, "site.test"}, true)};
};

const std::string makeRepository = "git init -q source; echo cloned > source/file; git -C source add file;"
                                   "git -C source -c user.name=test -c user.email=test@example.com commit -qm first;";

} // namespace

TEST_CASE("curl, wget and urllib go through the proxy over both schemes") {
    const auto [program, fetch] = GENERATE(
        table<std::string, std::string>({{"curl", "curl -sS --cacert $CA"},
                                         {"wget", "wget -qO- --ca-certificate=$CA"},
                                         {"python3", "SSL_CERT_FILE=$CA python3 -c 'import sys, urllib.request as u;"
                                                     "sys.stdout.buffer.write(u.urlopen(sys.argv[1]).read())'"}}));
    SKIP_UNLESS(findProgram(program), "needs " + program);
    Site site;
    CHECK(site.run(fetch + " $PLAIN/page;" + fetch + " $SECURE/page") == "the pagethe page");
    CHECK(site.fetches() == 2);
}

TEST_CASE("git clones over HTTPS through the proxy") {
    SKIP_UNLESS(findProgram("git"), "needs git");
    Site site;
    CHECK(site.run(makeRepository + "git clone -q --bare source www/repo; git -C www/repo update-server-info;"
                                    "GIT_SSL_CAINFO=$CA git clone -q $SECURE/repo copy; cat copy/file") == "cloned\n");
    CHECK(site.fetches() > 0);
}

TEST_CASE("npm installs through the proxy") {
    SKIP_UNLESS(findProgram("npm"), "needs npm");
    Site site;
    site.folder.write("package/package.json", R"({"name": "thing", "version": "1.0.0"})");
    site.folder.write("www/thing", R"({"name": "thing", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {
        "name": "thing", "version": "1.0.0", "dist": {"tarball": "https://)" +
                                       site.secure->at(siteAddress) + R"(/thing.tgz"}}}})");
    CHECK_THAT(
        site.run("tar czf www/thing.tgz package; mkdir app; cd app; echo {} > package.json;"
                 "npm install --fetch-retries 0 --no-audit --no-update-notifier --cafile $CA --registry $SECURE thing;"
                 "cat node_modules/thing/package.json"),
        has(R"("version": "1.0.0")"));
    CHECK(site.fetches() > 0);
}

TEST_CASE("pip installs through the proxy") {
    Site site;
    SKIP_UNLESS(site.run("python3 -m pip --version").starts_with("pip "), "needs pip");
    site.folder.write("thing.py", "installed = True");
    site.folder.write("thing-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: thing\nVersion: 1\n");
    site.folder.write("thing-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
    site.folder.write("thing-1.dist-info/RECORD", "");
    site.folder.write("www/thing/index.html", R"(<!DOCTYPE html><a href="/thing-1-py3-none-any.whl">thing</a>)");
    CHECK_THAT(site.run("python3 -m zipfile -c www/thing-1-py3-none-any.whl thing.py thing-1.dist-info;"
                        "PIP_CONFIG_FILE=/dev/null python3 -m pip install --disable-pip-version-check --cert $CA"
                        " -i $SECURE -t target thing; cat target/thing.py"),
               has("installed = True"));
    CHECK(site.fetches() > 0);
}

TEST_CASE("Java goes through the proxy") {
    SKIP_UNLESS(findProgram("javac"), "needs a Java compiler");
    Site site;
    // Java never asks a proxy for 127.*, so it gets a name, which its own hosts file does not know.
    const HttpServer named(filesOf(site.folder / "www"));
    site.folder.write("hosts", "");
    site.folder.write("Get.java", "class Get { public static void main(String[] a) throws Exception {"
                                  "java.net.URI.create(a[0]).toURL().openStream().transferTo(System.out); } }");
    CHECK_THAT(site.run("java -Djdk.net.hosts.file=hosts Get.java http://" + named->at("site.test") + "/page"),
               has("the page"));
    CHECK(site.fetches() == 1);
}

TEST_CASE("git clones over SSH through the connect helper") {
    const std::string sshd = "/usr/sbin/sshd";
    SKIP_UNLESS(findProgram("git") && findProgram("ssh") && std::filesystem::exists(sshd) && ::getuid() != 0,
                "needs git, ssh, sshd and a user other than root");
    Site site;
    const std::string home = site.folder.path().string();
    REQUIRE(site.run(makeRepository + "ssh-keygen -qt ed25519 -N '' -f key").empty());
    const Server server([&](Peer& peer) {
        Process({.command = {sshd, "-i", "-f", "/dev/null", "-h", home + "/key", "-oStrictModes=no",
                             "-oAuthorizedKeysFile=" + home + "/key.pub"},
                 .descriptors = {peer.get(), peer.get(), -1}})
            .wait();
    });
    CHECK(site.run("GIT_SSH_COMMAND=\"$GIT_SSH_COMMAND -F none -i key -oBatchMode=yes -oLogLevel=error"
                   " -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null\";"
                   "git clone -q ssh://" +
                   server.at("site.test") + home + "/source copy; cat copy/file") == "cloned\n");
    CHECK(site.fetches() == 1);
}

TEST_CASE("the connect helper carries bulk both ways, and prints why it was refused") {
    const Server server(echo);
    const std::string port = std::to_string(server.port());
    Site site;
    site.folder.write("data", noise(8 << 20));
    CHECK(site.run("$CONNECT site.test " + port + " < data | cmp - data; echo same") == "same\n");
    CHECK_THAT(site.run("$CONNECT other.test " + port + " || echo exit $?"),
               has("not in network.hosts") && has("extends: base") && has("exit 1"));
    CHECK_THAT(site.run("SANDBOX_EGRESS_SOCKET= $CONNECT site.test " + port), has("is not set"));
}
