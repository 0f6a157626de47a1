#include "client/commands/apparmor.hpp"
#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/output/question.hpp"
#include "client/output/remedies.hpp"
#include "client/output/table.hpp"
#include "common/sys/apparmor.hpp"
#include "common/sys/installation.hpp"

namespace sandboxd::client {
namespace {

void showFindings(const rpc::DoctorResult& result) {
    Table table;
    Remedies remedies;
    const auto section = [&](const char* title, const std::vector<rpc::Finding>& findings, Tone broken) {
        for (const auto& finding : findings) {
            const auto& words = finding.works && finding.mechanism ? finding.mechanism : finding.reason;
            table.add({{std::exchange(title, ""), Tone::Strong},
                       finding.name,
                       finding.works ? Cell("ok", Tone::Good) : Cell("no", broken),
                       words.value_or("")});
            remedies.add(finding.name, finding.remedy);
        }
    };
    section("runtimes", result.runtimes, Tone::Bad);
    section("controls", result.controls, Tone::Bad);
    section("host", result.host, Tone::Warning);
    print(table.text() + remedies.text() + '\n');

    if (!result.ok) {
        printLine("Sandboxes cannot start here until the native runtime works.", Tone::Bad);
    } else if (std::ranges::all_of(result.controls, &rpc::Finding::works)) {
        printLine("Every control works here.", Tone::Good);
    } else {
        printLine("Best-effort policies run here. A strict one that needs a missing control is refused.",
                  Tone::Warning);
    }
}

bool wantsProfileLoaded(const rpc::DoctorResult& result) {
    const auto lacksProfile = [](const rpc::Finding& finding) {
        return finding.reason.value_or("").starts_with(apparmor::profileMissing);
    };
    if (result.ok || !canAsk() || std::ranges::none_of(result.runtimes, lacksProfile)) {
        return false;
    }
    print("\nThis AppArmor profile would fix that:\n\n" + apparmor::profileText(installation::prefix()) + '\n');
    dropTypedAhead();
    return ask({{"load", "load it now, with sudo"}, {"quit", "change nothing"}}) == 'l';
}

int examineHost(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    if (const auto mismatch = versionMismatch(daemon.call(rpc::daemonStatus.name, Json::object()))) {
        say(*mismatch);
    }
    const Json json = daemon.call(rpc::daemonDoctor.name, Json::object());
    auto result = fromJson<rpc::DoctorResult>(json);
    if (arguments.json()) {
        printJson(json);
    } else {
        showFindings(result);
    }
    if (!arguments.json() && wantsProfileLoaded(result)) {
        loadAppArmorProfile();
        result = fromJson<rpc::DoctorResult>(daemon.call(rpc::daemonDoctor.name, Json::object()));
        showFindings(result);
    }
    return result.ok ? 0 : 1;
}

} // namespace

Command doctorCommand() {
    return {.name = "doctor",
            .summary = "Show what this host can enforce, and how to fix what it cannot",
            .details = "It exits 1 if no sandbox can start. On a terminal, it offers to load the AppArmor profile if "
                       "that is the cause.",
            .handler = examineHost};
}

} // namespace sandboxd::client
