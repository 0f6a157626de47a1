#include "client/commands/evidence_verify.hpp"

#include "client/batch/batch_verify.hpp"
#include "client/commands/calls.hpp"
#include "client/output/progress_report.hpp"
#include "client/output/wording.hpp"
#include "common/evidence/entry_reader.hpp"
#include "common/evidence/export_file.hpp"
#include "common/rpc/evidence_methods.hpp"
#include "common/sys/file.hpp"

#include <chrono>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

constexpr std::size_t maxFaultsInJson = 10'000;

void showChecked(ProgressReport& progress, std::uint64_t checked, std::optional<std::uint64_t> total = std::nullopt) {
    if (progress.isDue()) {
        progress.show(fmt::format("checked {}{} records", checked, total ? fmt::format(" of {}", *total) : ""));
    }
}

std::set<std::string> trustedKeys(const Arguments& arguments) {
    std::set<std::string> keys;
    const auto add = [&](std::string_view text, const std::string& place) {
        const auto key = evidence::parseKey(text);
        if (!key) {
            throw Error(place + "the key must be 64 hexadecimal digits",
                        "it is `publicKey` in: sandboxctl evidence head");
        }
        keys.insert(*key);
    };
    for (const std::string& text : arguments.values("key")) {
        add(text, "");
    }
    if (const auto path = arguments.value("keys")) {
        const Fd file = openFile(*path, O_RDONLY);
        evidence::EntryReader reader(file.get(), *path, 64 << 10);
        while (const auto line = reader.next()) {
            if (const std::string text = line->substr(0, line->find('#'));
                text.find_first_not_of(" \t") != std::string::npos) {
                add(text, reader.place() + ": ");
            }
        }
        if (keys.empty()) { // which would mean that any key will do
            throw Error(*path + " holds no key", "write one a line");
        }
    }
    return keys;
}

int verifyBatchDirectory(const Arguments& arguments) {
    if (arguments.has("head") || arguments.has("record")) {
        throw UsageError("a batch's directory is checked without --head and --record");
    }
    ProgressReport progress(std::chrono::seconds(1));
    std::vector<BatchFault> faults;
    const auto onFault = [&](const BatchFault& fault) {
        if (!arguments.json()) {
            progress.erase();
            printLine("FAILED: " + fault.message, Tone::Bad);
        } else if (faults.size() < maxFaultsInJson) {
            faults.push_back(fault);
        }
    };
    const BatchReport batch = verifyBatch(
        {.directory = arguments.required("FILE"),
         .trustedKeys = trustedKeys(arguments),
         .onFault = onFault,
         .progress = [&](std::uint64_t checked, std::uint64_t total) { showChecked(progress, checked, total); }});
    progress.erase();
    if (arguments.json()) {
        Json json = toJson(batch);
        json["faults"] = toJson(faults);
        printJson(json);
        return batch.ok ? 0 : 1;
    }
    if (batch.ok) {
        printLine(fmt::format("ok: {}, each with one signed result", counted(batch.jobs, "job")), Tone::Good);
    } else {
        printLine(fmt::format("{} of {} verified", batch.verified, counted(batch.jobs, "job")));
    }
    for (const auto& [key, results] : batch.publicKeys) {
        printLine(fmt::format("{} signed {}", key, counted(results, "result")));
    }
    std::ranges::for_each(batch.notices, say);
    return batch.ok ? 0 : 1;
}

evidence::ChainReport checkChain(const Arguments& arguments) {
    const auto path = arguments.value("FILE");
    const auto headFile = arguments.value("head");
    if (arguments.has("record") && (!path || headFile)) {
        throw UsageError("--record needs a FILE, and cannot be combined with --head");
    }
    const std::set<std::string> keys = trustedKeys(arguments);
    if (keys.size() > 1) {
        throw UsageError("a ledger has one key, and several were given", "only a batch's directory can have more");
    }
    const evidence::TrustAnchors anchors{.key = keys.empty() ? std::nullopt : std::optional(*keys.begin()),
                                         .head =
                                             headFile ? std::optional(readFile(*headFile, 64 << 10)) : std::nullopt};
    ProgressReport progress(std::chrono::seconds(1));
    if (!path) {
        Connection daemon = daemonOf(arguments);
        return call(daemon, rpc::evidenceVerify, {.key = anchors.key, .head = anchors.head, .progress = true},
                    [&](const Message& message) {
                        const auto [checked, total] = fromJson<rpc::EvidenceProgress>(message.body);
                        showChecked(progress, checked, total);
                    });
    }
    const Fd file = *path == "-" ? duplicate(STDIN_FILENO) : openFile(*path, O_RDONLY);
    const std::string name = *path == "-" ? "stdin" : *path;
    if (arguments.has("record")) {
        return evidence::verifyRecord(readAll(file.get(), name, evidence::maxExportEntryBytes), anchors.key);
    }
    return evidence::verifyExport(file.get(), name, anchors,
                                  [&](std::uint64_t checked) { showChecked(progress, checked); });
}

int verifyEvidence(const Arguments& arguments) {
    std::error_code ignored; // opening it names the cause
    if (const auto path = arguments.value("FILE"); path && *path != "-" && is_directory(HostPath(*path), ignored)) {
        return verifyBatchDirectory(arguments);
    }
    const evidence::ChainReport chain = checkChain(arguments);
    if (arguments.json()) {
        printJson(toJson(chain));
        return chain.ok ? 0 : 1;
    }
    if (const auto& fault = chain.fault) {
        printLine(
            fmt::format("FAILED: {}{}", fault->line ? fmt::format("line {}: ", *fault->line) : "", fault->message),
            Tone::Bad);
    } else {
        printLine(fmt::format("ok: {}{}, signed by {}", counted(chain.records, "record"),
                              chain.pruned > 0 ? fmt::format(" after {} pruned", chain.pruned) : "",
                              chain.publicKey.value_or("nobody")),
                  Tone::Good);
    }
    std::ranges::for_each(chain.notices, say);
    return chain.ok ? 0 : 1;
}

} // namespace

Command evidenceVerifyCommand() {
    return {.name = "verify",
            .summary = "Check the ledger, an export of it, or a batch",
            .details =
                "Reports the first record that was changed, deleted or moved, and exits 1 if there is one. Checking a "
                "FILE needs no daemon. To detect that the newest records were deleted, you must pass --head. For a "
                "batch's --out directory, it reports each job that is missing, duplicated or altered.",
            .options = {{.name = "key",
                         .value = "HEX",
                         .help = "Require signatures by this public key; repeat it for a batch with several keys",
                         .repeats = true},
                        {.name = "keys",
                         .value = "FILE",
                         .help = "Read trusted public keys from this file, one per line",
                         .completes = Completes::File},
                        {.name = "head",
                         .value = "FILE",
                         .help = "Compare with the saved output of \"evidence head\"",
                         .completes = Completes::File},
                        {.name = "record", .help = "FILE is one record, as \"run --evidence\" writes it"}},
            .operands = {{.name = "FILE",
                          .help = "An export, - for stdin, or a batch's directory",
                          .optional = true,
                          .completes = Completes::File}},
            .handler = verifyEvidence};
}

} // namespace sandboxd::client
