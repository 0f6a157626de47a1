#include "daemon/host_files/recorded_files.hpp"

namespace sandboxd {

template <typename Method, typename... Arguments>
auto RecordedFiles::ask(Method method, const Arguments&... arguments) {
    // If the question throws and the planner goes on, there is no answer to compare.
    auto& check = checks_.emplace_back([](HostFiles&) { return false; });
    auto answer = (files_.*method)(arguments...);
    check = [=](HostFiles& now) { return (now.*method)(arguments...) == answer; };
    return answer;
}

HostFile RecordedFiles::inspect(const HostPath& path) {
    return ask(&HostFiles::inspect, path);
}

std::vector<DirectoryEntry> RecordedFiles::list(const HostPath& directory, std::size_t limit) {
    return ask(&HostFiles::list, directory, limit);
}

PatternMatches RecordedFiles::search(const HostPath& top, const std::vector<std::string>& patterns) {
    return ask(&HostFiles::search, top, patterns);
}

std::string RecordedFiles::linkTarget(const HostPath& link) {
    return ask(&HostFiles::linkTarget, link);
}

std::string RecordedFiles::contents(const HostPath& file) {
    return ask(&HostFiles::contents, file);
}

int RecordedFiles::accessError(const HostPath& directory, Access access) {
    return ask(&HostFiles::accessError, directory, access);
}

int RecordedFiles::listenError(std::uint16_t loopbackPort) {
    return ask(&HostFiles::listenError, loopbackPort);
}

std::vector<MountEntry> RecordedFiles::mounts() {
    return ask(&HostFiles::mounts);
}

Repository RecordedFiles::repository(const HostPath& project) {
    return ask(&HostFiles::repository, project);
}

std::optional<GitDirectory> RecordedFiles::gitDirectory(const HostPath& workTree) {
    return ask(&HostFiles::gitDirectory, workTree);
}

std::optional<GitSettings> RecordedFiles::gitSettings(const std::string& config, const HostPath& home,
                                                      const HostPath& directory) {
    return ask(&HostFiles::gitSettings, config, home, directory);
}

std::map<std::string, StandIn> RecordedFiles::tracked(const GitDirectory& directory,
                                                      const std::vector<std::string>& paths,
                                                      const HostPath& stateDirectory) {
    return ask(&HostFiles::tracked, directory, paths, stateDirectory);
}

} // namespace sandboxd
