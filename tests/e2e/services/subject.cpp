#include "tests/e2e/services/subject.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <filesystem>
#include <netinet/in.h>
#include <sys/socket.h>

namespace sandboxd::test {
namespace {

std::string textAt(const Json& json, const std::string& pointer) {
    const Json::json_pointer place(pointer);
    if (!json.contains(place)) {
        return "";
    }
    return json[place].is_string() ? json[place].get<std::string>() : json[place].dump();
}

sockaddr_in loopbackAddress(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Fd streamSocket() {
    return Fd(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
}

} // namespace

Subject::Subject(const Daemon& daemon, const std::vector<std::string>& keys, std::string id)
    : daemon_(daemon), id_(std::move(id)), port_(freePort()) {
    directory_.write("subject.py", readFile(sourceRoot() / "tests/e2e/services/subject.py"));
    rewrite(keys);
}

void Subject::rewrite(const std::vector<std::string>& keys) const {
    Texts lines{"id: " + id_,     "command: python3",    "entrypoint: subject.py",        "policy: service-isolated",
                "publish: proxy", "healthPath: /health", "port: " + std::to_string(port_)};
    for (const std::string& key : keys) {
        std::erase_if(lines,
                      [&](const std::string& line) { return line.starts_with(key.substr(0, key.find(':') + 1)); });
        lines.push_back(key);
    }
    std::string manifest;
    for (const std::string& line : lines) {
        manifest += line.ends_with(": ~") ? "" : line + '\n';
    }
    directory_.write("service.yaml", manifest);
}

void Subject::breakWith(std::string_view words) const {
    directory_.write("broken", words);
}

void Subject::mend() const {
    std::filesystem::remove(directory_ / "broken");
}

Command Subject::upCommand(const std::vector<std::string>& options) const {
    Command command = daemon_.ctlCommand({"service", "up", directory_.path()});
    command.words.insert(command.words.end(), options.begin(), options.end());
    return command;
}

std::string Subject::succeed(const Command& command) const {
    const Outcome outcome = run(command);
    if (outcome.exitCode != 0) {
        throw Error("a command for " + id_ + " failed: " + outcome.err);
    }
    return outcome.out;
}

Outcome Subject::tryUp(const std::vector<std::string>& options) const {
    return run(upCommand(options));
}

void Subject::up(const std::vector<std::string>& options) const {
    succeed(upCommand(options));
}

void Subject::down() const {
    succeed(daemon_.ctlCommand({"service", "down", id_}));
}

void Subject::restart() const {
    succeed(daemon_.ctlCommand({"service", "restart", id_}));
}

std::string Subject::call(const std::string& path) const {
    return succeed(daemon_.ctlCommand({"service", "call", id_, path}));
}

std::string Subject::logs() const {
    return succeed(daemon_.ctlCommand({"service", "logs", id_}));
}

std::string Subject::info(const std::string& member) const {
    const Json list = daemon_.call("service.list");
    for (const Json& service : list.at("services")) {
        if (textAt(service, "/id") == id_) {
            return textAt(service, '/' + member);
        }
    }
    return "";
}

bool Subject::reaches(const std::string& state) const {
    return eventually([&] { return info("state") == state; });
}

bool Subject::outlives(const std::string& runId) const {
    return eventually([&] {
        const std::string now = info("runId");
        return !now.empty() && now != runId && info("state") == "healthy";
    });
}

std::vector<std::string> Subject::recorded(const std::string& pointer) const {
    const Json list = daemon_.call("evidence.list", {{"service", id_}, {"limit", 500}});
    Texts values;
    for (const Json& summary : list.at("records")) {
        values.push_back(textAt(daemon_.call("evidence.show", {{"id", summary.at("runId")}}), pointer));
    }
    std::ranges::reverse(values);
    return values;
}

Fd connectTo(std::uint16_t port) {
    Fd socket = streamSocket();
    const sockaddr_in address = loopbackAddress(port);
    const timeval limit{.tv_sec = patience.count()};
    checked(::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), "bound a wait");
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
        socket.reset();
    }
    return socket;
}

Fd listenOn(std::uint16_t port) {
    Fd socket = streamSocket();
    const sockaddr_in address = loopbackAddress(port);
    checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind a port");
    checked(::listen(socket.get(), SOMAXCONN), "listen");
    return socket;
}

std::string receive(int socket, std::size_t count) {
    std::string bytes(count, '\0');
    const ssize_t received = checked(::recv(socket, bytes.data(), count, MSG_WAITALL), "receive");
    bytes.resize(static_cast<std::size_t>(received));
    return bytes;
}

std::string fetch(std::uint16_t port, const std::string& path) {
    const Fd socket = connectTo(port);
    writeAll(socket.get(), "GET " + path + " HTTP/1.0\r\n\r\n", "a published port");
    const std::string answer = readAll(socket.get(), "a published port");
    const std::size_t gap = answer.find("\r\n\r\n");
    return gap == std::string::npos ? "" : answer.substr(gap + 4);
}

bool hasVisitor(int listener) {
    return becomesReadable(listener, std::chrono::seconds(0));
}

bool anyProcessMentions(const std::string& text) {
    return std::ranges::any_of(std::filesystem::directory_iterator("/proc"), [&](const auto& entry) {
        try {
            return readFile(entry.path() / "cmdline").find(text) != std::string::npos;
        } catch (const Error&) {
            return false; // not a process, or one that has just ended
        }
    });
}

} // namespace sandboxd::test
