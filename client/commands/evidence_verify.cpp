#include "client/commands/evidence_verify.hpp"

#include "client/commands/calls.hpp"
#include "client/output/blocking_write.hpp"
#include "client/output/wording.hpp"
#include "common/evidence/export_file.hpp"
#include "common/rpc/evidence_methods.hpp"
#include "common/sys/file.hpp"

#include <chrono>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

/// On stderr, once a check has taken a while: one line that is rewritten on a terminal, and a line each time elsewhere.
class VerifyProgress {
public:
    VerifyProgress() = default;
    VerifyProgress(const VerifyProgress&) = delete;
    VerifyProgress& operator=(const VerifyProgress&) = delete;
    ~VerifyProgress() { (void)writeBlocking(STDERR_FILENO, terminal_ && shown_ ? "\r\x1b[K" : ""); }

    void show(std::uint64_t checked, std::optional<std::uint64_t> total = std::nullopt) {
        const auto now = std::chrono::steady_clock::now();
        if (now - last_ < std::chrono::milliseconds(terminal_ ? 200 : 1000)) {
            return;
        }
        last_ = now;
        shown_ = true;
        (void)writeBlocking(STDERR_FILENO,
                            fmt::format("sandboxctl: checked {}{} records{}", checked,
                                        total ? fmt::format(" of {}", *total) : "", terminal_ ? '\r' : '\n'));
    }

private:
    bool terminal_ = ::isatty(STDERR_FILENO) != 0;
    bool shown_ = false;
    std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

evidence::ChainReport checkChain(const Arguments& arguments) {
    const auto path = arguments.value("FILE");
    const auto headFile = arguments.value("head");
    if (arguments.has("record") && (!path || headFile)) {
        throw UsageError("--record needs a FILE, and cannot be held against a head");
    }
    const evidence::TrustAnchors anchors{
        .key = arguments.value("key"), .head = headFile ? std::optional(readFile(*headFile, 64 << 10)) : std::nullopt};
    VerifyProgress progress;
    if (!path) {
        Connection daemon = daemonOf(arguments);
        return call(daemon, rpc::evidenceVerify, {.key = anchors.key, .head = anchors.head, .progress = true},
                    [&](const Message& message) {
                        const auto [checked, total] = fromJson<rpc::EvidenceProgress>(message.body);
                        progress.show(checked, total);
                    });
    }
    const Fd file = *path == "-" ? duplicate(STDIN_FILENO) : openFile(*path, O_RDONLY);
    const std::string name = *path == "-" ? "stdin" : *path;
    if (arguments.has("record")) {
        return evidence::verifyRecord(readAll(file.get(), name, evidence::maxExportEntryBytes), anchors.key);
    }
    return evidence::verifyExport(file.get(), name, anchors, [&](std::uint64_t checked) { progress.show(checked); });
}

int verifyEvidence(const Arguments& arguments) {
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
            .summary = "Check the ledger, or an export of it",
            .details =
                "Names the first record that was changed, dropped or moved, and then exits with 1. A FILE is checked "
                "without a daemon. Only a head shows that the newest records were cut off.",
            .options = {{.name = "key", .value = "HEX", .help = "The public key that must have signed"},
                        {.name = "head",
                         .value = "FILE",
                         .help = "What \"evidence head\" printed earlier",
                         .completes = Completes::File},
                        {.name = "record", .help = "FILE is one record, as \"run --evidence\" writes it"}},
            .operands =
                {{.name = "FILE", .help = "An export, or - for stdin", .optional = true, .completes = Completes::File}},
            .handler = verifyEvidence};
}

} // namespace sandboxd::client
