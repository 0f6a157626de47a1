#include "common/sys/daemon_note.hpp"

#include <csignal>
#include <fstream>

namespace sandboxd {

std::string DaemonNote::text() const {
    return std::to_string(pid) + (socket.empty() ? "" : " " + socket.native());
}

std::optional<DaemonNote> DaemonNote::read(const HostPath& lockFile) {
    std::ifstream file(lockFile);
    pid_t writer = 0;
    if (!(file >> writer) || writer <= 0 || ::kill(writer, 0) != 0) {
        return std::nullopt;
    }
    std::string path;
    std::getline(file >> std::ws, path, '\0');
    return DaemonNote{.pid = writer, .socket = path};
}

} // namespace sandboxd
