#include "common/sys/error.hpp"
#include "common/sys/installation.hpp"
#include "common/sys/user_paths.hpp"
#include "daemon/api/daemon.hpp"
#include "daemon/loop/log.hpp"

#include <CLI/CLI.hpp>
#include <malloc.h>
#include <sys/resource.h>

namespace sandboxd {
namespace {

void setOwnLimits() {
    rlimit openFiles{};
    checked(::getrlimit(RLIMIT_NOFILE, &openFiles), "read the limit on open files");
    openFiles.rlim_cur = openFiles.rlim_max;
    checked(::setrlimit(RLIMIT_NOFILE, &openFiles), "raise the limit on open files");
    // A core dump would hold the signing key and callers' secrets.
    rlimit core{};
    checked(::getrlimit(RLIMIT_CORE, &core), "read the limit on core dumps");
    core.rlim_cur = std::min<rlim_t>(1, core.rlim_max);
    checked(::setrlimit(RLIMIT_CORE, &core), "turn off core dumps");
    // Each worker would else keep a heap of its own.
    ::mallopt(M_ARENA_MAX, 1);
    // A run frees thousands of small blocks. Merging them in bursts, and faulting the heap back in, is on its clock.
    ::mallopt(M_MXFAST, 0);
    ::mallopt(M_TRIM_THRESHOLD, 1 << 20);
}

int daemonMain(int count, char** arguments) {
    DaemonOptions options{.stateDirectory = user_paths::defaultStateDirectory()};
    std::string level = "info";
    int ready = -1;

    CLI::App flags("Runs untrusted code in sandboxes for sandboxctl. Stays in the foreground.", "sandboxd");
    flags.set_version_flag("--version", fmt::format("sandboxd {}", installation::version()));
    flags.add_option("--socket", options.socket, "The control socket")->type_name("PATH");
    flags.add_option("--state-dir", options.stateDirectory, "Where the ledger and services are kept")->type_name("DIR");
    flags.add_option("--policy-dir", options.policyDirectories, "Where policy ids are looked up first; repeatable")
        ->type_name("DIR")
        ->allow_extra_args(false);
    flags.add_option("--log-level", level, "The lowest severity to log")
        ->transform(CLI::IsMember(enumNames<log::Level>(), CLI::ignore_case));
    flags.add_option("--max-records", options.maxRecords, "Prune the ledger to this many records")
        ->check(CLI::PositiveNumber);
    flags.add_option("--pool-size", options.poolSize, "How many sandboxes to keep prepared; 0 for none")
        ->check(CLI::Range(0, 256));
    flags.add_option("--exit-when-idle", options.idleSeconds, "Exit after this long with no client, run or service")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber);
    flags.add_option("--ready-fd", ready, "Write a byte to this descriptor once listening")->type_name("FD");
    CLI11_PARSE(flags, count, arguments);

    log::configure(enumFromName<log::Level>(level).value_or(log::Level::Info));
    options.ready.reset(ready);
    options.stateDirectory = std::filesystem::weakly_canonical(std::filesystem::absolute(options.stateDirectory));
    for (HostPath& directory : options.policyDirectories) {
        directory = std::filesystem::absolute(directory);
    }
    setOwnLimits();
    runDaemon(std::move(options));
    return 0;
}

} // namespace
} // namespace sandboxd

int main(int count, char** arguments) {
    try {
        return sandboxd::daemonMain(count, arguments);
    } catch (const std::exception& error) {
        sandboxd::log::write(sandboxd::log::Level::Error, error.what());
        return 1;
    }
}
