#include "client/commands/record_view.hpp"

#include "client/output/wording.hpp"
#include "common/text/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sandboxd::client {
namespace {

std::string observedInWords(const evidence::Observed& observed) {
    std::vector<std::string> figures;
    if (observed.memoryPeakBytes) {
        figures.push_back("peak memory " + humanBytes(*observed.memoryPeakBytes));
    }
    if (observed.pidsPeak) {
        figures.push_back(fmt::format("peak tasks {}", *observed.pidsPeak));
    }
    if (observed.cpuUsageUsec) {
        figures.push_back("CPU " + humanMilliseconds(*observed.cpuUsageUsec / 1000));
    }
    if (observed.oomKills) {
        figures.push_back(counted(*observed.oomKills, "OOM kill"));
    }
    return figures.empty() ? "not measured" : fmt::to_string(fmt::join(figures, ", "));
}

Table recordFacts(const evidence::Record& record) {
    Table table;
    const auto add = [&](const char* name, const Cell& value) {
        if (!value.text.empty()) {
            table.add({{name, Tone::Strong}, value});
        }
    };
    add("run", record.runId);
    add("time", record.timestamp);
    add("service", record.service.value_or(""));
    add("sandbox", record.sandbox.value_or(""));
    add("exec into", record.parentRunId.value_or(""));
    add("command", shellWords(record.workload.command));
    add("policy", fmt::format("{} ({})", record.policy.id, nameOf(record.policy.enforcement)));
    add("runtime", fmt::format("{} {}", nameOf(record.runtime.id), record.runtime.version));
    add("network", record.network.mode);
    const auto& exitCode = record.result.exitCode;
    add("status", nameOf(record.status) + (exitCode ? fmt::format(", exit {} after {}", *exitCode,
                                                                  humanMilliseconds(record.result.durationMs))
                                                    : ""));
    add("reason", record.result.reason);
    add("verdict", verdictCell(record.verdict));
    add("observed", observedInWords(record.limits.observed));
    if (const auto& changes = record.changes) {
        add("changes", fmt::format("{}, SHA-256 {}", counted(changes->files, "file"), changes->sha256));
    }
    add("record", fmt::format("{}, SHA-256 {}", record.integrity.sequence.value_or(0),
                              record.integrity.evidenceSha256.value_or("")));
    return table;
}

Table recordLines(const std::vector<std::string>& lines, Tone tone) {
    Table table;
    for (const std::string& line : lines) {
        table.add({{line, tone}});
    }
    return table;
}

std::string recordSection(std::string_view title, const Table& table, std::uint64_t omitted = 0) {
    if (table.empty()) {
        return "";
    }
    return fmt::format("\n{}\n{}{}", paint(title, Tone::Strong), table.text("  "),
                       omitted > 0 ? fmt::format("  and {} more, counted but not kept\n", omitted) : "");
}

/// Each line gets a margin, so that a workload cannot pass its output off as another part of the record.
std::string recordedStream(std::string_view name, std::string_view text, std::optional<std::uint64_t> written,
                           bool cut) {
    if (text.empty() && written.value_or(0) == 0) {
        return "";
    }
    std::string section = fmt::format("\n{}{}{}\n", paint(name, Tone::Strong),
                                      written ? fmt::format(" ({} written)", humanBytes(*written)) : "",
                                      cut ? ", cut at outputBytes" : "");
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        section += fmt::format("  | {}\n", printableLines(line));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
    }
    return section;
}

} // namespace

Cell verdictCell(evidence::Verdict verdict) {
    using enum evidence::Verdict;
    const Tone trouble = verdict == ControlsMissing ? Tone::Warning : Tone::Bad;
    return {nameOf(verdict), verdict == Contained ? Tone::Good : trouble};
}

std::string humanMilliseconds(std::uint64_t milliseconds) {
    if (milliseconds < 1000) {
        return fmt::format("{}ms", milliseconds);
    }
    return milliseconds < 60'000 ? fmt::format("{}.{}s", milliseconds / 1000, milliseconds % 1000 / 100)
                                 : humanSeconds(milliseconds / 1000);
}

std::string recordView(const evidence::Record& record) {
    Table enforced;
    for (const auto& [control, mechanism] : record.limits.effective) {
        enforced.add({{control, Tone::Good}, mechanism});
    }
    Table violations;
    for (const auto& violation : record.violations) {
        violations.add({nameOf(violation.control), violation.operation, violation.target, violation.result,
                        counted(violation.count, "time"),
                        violation.allowWith ? "allow with " + *violation.allowWith : ""});
    }
    Table egress;
    for (const auto& event : record.networkEvents) {
        egress.add({event.target, event.allowed ? Cell("allowed", Tone::Good) : Cell("refused", Tone::Bad),
                    fmt::format("sent {}, received {}", humanBytes(event.bytesSent), humanBytes(event.bytesReceived)),
                    event.reason});
    }
    Table answers;
    for (const auto& answer : record.networkAnswers.value_or(std::vector<evidence::NetworkAnswer>())) {
        answers.add({answer.timestamp, nameOf(answer.answer), answer.target, answer.saved ? "saved" : ""});
    }
    Table artifacts;
    for (const auto& artifact : record.artifacts) {
        artifacts.add({artifact.path, humanBytes(artifact.bytes), artifact.sha256});
    }
    const evidence::Result& result = record.result;
    return recordFacts(record).text() + recordSection("Enforced", enforced) +
           recordSection("Not enforced", recordLines(record.unsupported, Tone::Warning)) +
           recordSection("Violations", violations, record.omitted.violations) +
           recordSection("Egress", egress, record.omitted.networkEvents) +
           (record.omitted.networkEvents > 0
                ? "  for totals of them all, see: sandboxctl egress log " + printable(record.runId) + '\n'
                : "") +
           recordSection("Answers", answers, record.omitted.networkAnswers.value_or(0)) +
           recordSection("Artifacts", artifacts, record.omitted.artifacts) +
           recordSection("Notices", recordLines(record.notices, Tone::Plain)) +
           recordedStream(result.stderrInStdout ? "stdout and stderr" : "stdout", result.stdout_, result.stdoutBytes,
                          result.stdoutTruncated) +
           recordedStream("stderr", result.stderr_, result.stderrBytes, result.stderrTruncated);
}

} // namespace sandboxd::client
