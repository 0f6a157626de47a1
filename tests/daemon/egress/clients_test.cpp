// Real programs, with only the variables of `proxyEnv`. Servers are at 127.0.0.2, which NO_PROXY does not name.

#include "common/policy/proxy_environment.hpp"
#include "common/sys/file.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/process.hpp"
#include "tests/daemon/egress/rig.hpp"
#include "tests/support/catch.hpp"

#include <fmt/format.h>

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
                                             "CONNECT=" + installation::helper("sandboxd-connect").string(),
                                             "PLAIN=http://" + plain->at(siteAddress),
                                             "SECURE=https://" + secure->at(siteAddress),
                                             "CA=" + authority.certificateFile().string()};
        for (const auto& [name, value] : proxyEnvironment(rig.proxyPort())) {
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

    TempDir folder;
    HostPath page = folder.write("www/page", "the page");
    Authority authority;
    HttpServer plain{filesOf(folder / "www"), nullptr, siteAddress};
    HttpServer secure{filesOf(folder / "www"), authority.issue("IP:" + siteAddress), siteAddress};
    EgressRig rig{policyListing({siteAddress, "site.test"}, true)};
};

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
