#pragma once

#include "common/sys/file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/daemon.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>
#include <sstream>

namespace sandboxd::test {

using Lines = std::vector<std::string>;

inline Lines linesOf(const HostPath& file) {
    Lines lines;
    std::istringstream text(exists(file) ? readFile(file, 64 << 20) : "");
    for (std::string line; std::getline(text, line);) {
        lines.push_back(line);
    }
    return lines;
}

inline std::string scriptJob(const std::string& id, const std::string& script) {
    return dumpJson({{"id", id}, {"command", {"sh", "-c", script}}});
}

/// Jobs "1" to "N", each of which prints its id and leaves it in an artifact.
inline Lines numberedJobs(int count) {
    Lines jobs;
    for (int number = 1; number <= count; ++number) {
        jobs.push_back(scriptJob(std::to_string(number), fmt::format("echo {} | tee /workspace/output/n", number)));
    }
    return jobs;
}

/// Runs until the project has a file "go".
inline std::string waitingJob(const std::string& id) {
    return scriptJob(id, "until [ -e go ]; do sleep 0.02; done");
}

struct WithBatch {
    void writeLines(const HostPath& relative, const Lines& lines) const {
        folder.write(relative, fmt::format("{}\n", fmt::join(lines, "\n")));
    }
    void setJobs(const Lines& jobs) const { writeLines("jobs.jsonl", jobs); }

    [[nodiscard]] Command command(const Daemon& node, Lines options = {}) const {
        options.insert(options.begin(), {"batch", folder / "jobs.jsonl", "--out", out});
        Command made = node.ctlCommand(options);
        made.environment["SLURM_ARRAY_TASK_ID"] = std::nullopt;
        return made;
    }
    Outcome batch(const Lines& options = {}) const { return run(command(daemon, options)); }

    /// By id. A second result for a job fails the test.
    [[nodiscard]] std::map<std::string, Json> results() const {
        std::map<std::string, Json> byId;
        for (const std::string& line : linesOf(out / "results.jsonl")) {
            const Json result = parseJson(line);
            INFO(line);
            REQUIRE(byId.emplace(result.at("id").get<std::string>(), result).second);
        }
        return byId;
    }

    /// "ok", or each fault as "KIND ID".
    [[nodiscard]] std::string verdict(Lines options = {}) const {
        options.insert(options.begin(), {"evidence", "verify", out, "--json"});
        const Outcome outcome = daemon.ctl(options);
        const Json report = parseJson(outcome.out);
        std::set<std::string> faults;
        for (const Json& fault : report.at("faults")) {
            faults.insert(fault.at("kind").get<std::string>() + " " + fault.value("id", "-"));
        }
        CHECK(outcome.exitCode == (faults.empty() ? 0 : 1));
        return report.at("ok") == true ? "ok" : fmt::to_string(fmt::join(faults, ", "));
    }

    [[nodiscard]] bool runsBecome(std::size_t count) const {
        return eventually([&] {
            const Json runs = daemon.call("daemon.status").at("runs");
            return runs.size() == count &&
                   std::ranges::all_of(runs, [](const Json& live) { return live.at("state") == "running"; });
        });
    }

    Daemon daemon;
    TempDir folder;
    HostPath out = folder / "out";
};

} // namespace sandboxd::test
