#include "client/commands/calls.hpp"
#include "client/commands/command_table.hpp"
#include "client/commands/logs.hpp"
#include "client/commands/run_options.hpp"
#include "client/commands/sandbox_tables.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <unistd.h>

namespace sandboxd::client {
namespace {

void showServiceUp(const rpc::ServiceUpResult& result) {
    const rpc::ServiceInfo& service = result.service;
    const std::string where =
        service.address ? " at " + *service.address : "; reach it with: sandboxctl service call " + service.id + " /";
    print(fmt::format(
        "{} is {}{}{}\n", paint(service.id, Tone::Strong), result.changed ? "" : "already ",
        paint(nameOf(service.state), service.state == rpc::ServiceState::Healthy ? Tone::Good : Tone::Warning),
        paint(where, Tone::Plain)));
    for (const auto& line : result.granted) {
        printLine("  " + line);
    }
    std::ranges::for_each(result.notices, say);
}

int bringServicesUp(const Arguments& arguments) {
    Connection daemon = daemonOf(arguments);
    rpc::ServiceUpRequest request{.policy = arguments.value("policy"),
                                  .runtime = chosenRuntime(arguments),
                                  .cwd = callerDirectory(),
                                  .callerEnvironment = callerEnvironment()};
    Json results = Json::array();
    std::vector<std::string> errors;
    for (const auto& service : arguments.values("SERVICE")) {
        request.service = service;
        try {
            results.push_back(daemon.call(rpc::serviceUp.name, toJson(request)));
            if (!arguments.json()) {
                showServiceUp(fromJson<rpc::ServiceUpResult>(results.back()));
            }
        } catch (const CallFailed& failure) {
            sayError(errors.emplace_back(failure.what()));
        }
    }
    if (arguments.json()) {
        printJson({{"results", results}, {"errors", toJson(errors)}});
    }
    return errors.empty() ? 0 : 1;
}

int takeServicesDown(const Arguments& arguments) {
    const rpc::ServiceDownRequest request{.ids = arguments.values("ID"), .all = arguments.has("all")};
    if (request.ids.empty() != request.all) {
        throw UsageError("name some services, or give --all", "see which are up with: sandboxctl service list");
    }
    report(arguments, rpc::serviceDown, request, [](const rpc::ServiceList& stopped) {
        for (const auto& service : stopped.services) {
            printLine(service.id + " is down");
        }
        print(stopped.services.empty() ? "No service was up.\n" : "");
    });
    return 0;
}

int listServices(const Arguments& arguments) {
    report(arguments, rpc::serviceList, {}, [](const rpc::ServiceList& list) {
        if (list.services.empty()) {
            say("there are no services; start one with: sandboxctl service up DIR");
        }
        serviceTable(list.services).print();
    });
    return 0;
}

int restartService(const Arguments& arguments) {
    report(arguments, rpc::serviceRestart, {arguments.required("ID")}, showServiceUp);
    return 0;
}

int showServiceLog(const Arguments& arguments) {
    return showLog(arguments, rpc::serviceLogs, arguments.required("ID"));
}

rpc::ServiceCallRequest httpRequestFrom(const Arguments& arguments) {
    rpc::ServiceCallRequest request{.id = arguments.required("ID"), .path = arguments.value("PATH").value_or("/")};
    request.method = boost::to_upper_copy(arguments.value("method").value_or(arguments.has("data") ? "POST" : "GET"));
    request.body = arguments.value("data").value_or("");
    if (request.body == "-") {
        request.body = readAll(STDIN_FILENO, "stdin", rpc::maxRequestBytes);
    }
    for (const auto& header : arguments.values("header")) {
        const std::size_t colon = header.find(':');
        if (colon == std::string::npos) {
            throw UsageError("a header has no colon", "write it as: -H 'Name: value'");
        }
        std::string& value = request.headers[header.substr(0, colon)];
        value += (value.empty() ? "" : ", ") + boost::trim_copy(header.substr(colon + 1));
    }
    return request;
}

int callService(const Arguments& arguments) {
    const auto response = report(arguments, rpc::serviceCall, httpRequestFrom(arguments), [](const auto& result) {
        const bool endsLine = result.body.empty() || result.body.ends_with('\n') || ::isatty(STDOUT_FILENO) == 0;
        printContent(endsLine ? result.body : result.body + '\n');
    });
    if (response.status >= 400) {
        sayError(fmt::format("the service answered with status {}", response.status));
    }
    return response.status >= 400 ? 1 : 0;
}

} // namespace

Command serviceCommand() {
    const Operand id{.name = "ID", .help = "A service", .completes = Completes::Service};
    const Command up{.name = "up",
                     .summary = "Start services, and wait until they are healthy",
                     .details = "Prints each service's address and the access that it was granted. If a service fails "
                                "to start, prints the end of its log. An id names a service that was started before, "
                                "or a directory in $XDG_CONFIG_HOME/sandboxd/services.",
                     .options = {policyOption(), runtimeOption()},
                     .operands = {{.name = "SERVICE",
                                   .help = "A directory with a service.yaml or service.json, or an id",
                                   .repeats = true,
                                   .completes = Completes::ServiceOrDirectory}},
                     .handler = bringServicesUp};
    const Command down{
        .name = "down",
        .summary = "Stop services",
        .options = {{.name = "all", .help = "Stop every service"}},
        .operands = {{.name = "ID", .help = id.help, .optional = true, .repeats = true, .completes = id.completes}},
        .handler = takeServicesDown};
    const Command list{.name = "list", .summary = "List every known service", .handler = listServices};
    const Command restart{.name = "restart",
                          .summary = "Restart a service, and wait until it is healthy",
                          .operands = {id},
                          .handler = restartService};
    const Command logs{.name = "logs",
                       .summary = "Print a service's newest output",
                       .details = "On a terminal, control characters are shown as escapes.",
                       .options = {followOption()},
                       .operands = {id},
                       .handler = showServiceLog};
    const Command request{
        .name = "call",
        .summary = "Send one HTTP request to a service, even if it has no published port",
        .details = "Prints the response body. Exits 1 if the status is 400 or higher.",
        .options = {{.name = "method", .letter = 'X', .value = "METHOD", .help = "GET by default, or POST with --data"},
                    {.name = "header", .letter = 'H', .value = "NAME:VALUE", .help = "Add a header", .repeats = true},
                    {.name = "data", .letter = 'd', .value = "TEXT", .help = "The body, or - to read it from stdin"}},
        .operands = {id, {.name = "PATH", .help = "The URL's path, / by default", .optional = true}},
        .handler = callService};
    return {.name = "service",
            .summary = "Start, stop and call long-running services",
            .subcommands = {up, down, list, restart, logs, request}};
}

} // namespace sandboxd::client
