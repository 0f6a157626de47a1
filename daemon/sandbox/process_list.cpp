#include "daemon/sandbox/process_list.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/text/prefix.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd {
namespace {

constexpr std::size_t readBytes = 4096;
constexpr std::size_t shownBytes = 80;
/// A process whose memory is locked by a hung mount keeps its command line to itself.
constexpr auto listingLimit = std::chrono::seconds(2);

std::vector<std::string> commandLines(int processes) {
    std::vector<std::string> lines;
    for (const auto& entry : files::readDirectory(openBeneath(processes, ".", O_RDONLY | O_DIRECTORY))) {
        if (entry.name == "1" || entry.name.find_first_not_of("0123456789") != std::string::npos) {
            continue;
        }
        const Fd file(::openat(processes, (entry.name + "/cmdline").c_str(), O_RDONLY | O_CLOEXEC));
        std::string line(readBytes, '\0');
        line.resize(static_cast<std::size_t>(std::max<ssize_t>(0, ::read(file.get(), line.data(), line.size()))));
        std::ranges::replace(line, '\0', ' ');
        if (!line.empty()) {
            lines.push_back(boost::algorithm::trim_right_copy(line));
        }
    }
    return lines;
}

Task<> readInto(std::vector<std::string>& lines, Workers& workers, int processes) {
    auto list = [held = std::make_shared<Fd>(duplicate(processes))] { return commandLines(held->get()); };
    lines = co_await workers.runAbandonable(list);
}

} // namespace

Task<std::vector<std::string>> listProcesses(Workers& workers, const Sandbox& sandbox) {
    std::vector<std::string> lines;
    try {
        if (sandbox.isRunning()) {
            const bool read =
                co_await finishesWithin(listingLimit, readInto(lines, workers, sandbox.jail()->processes()));
            if (!read) {
                throw Error("one of them hangs");
            }
        }
    } catch (const Error& error) {
        lines = {std::string("(they cannot be listed: ") + error.what() + ')'};
    }
    for (std::string& line : lines) {
        line = std::string(prefixOf(sandbox.recorder().redactor().redact(line), shownBytes));
    }
    co_return lines;
}

} // namespace sandboxd
