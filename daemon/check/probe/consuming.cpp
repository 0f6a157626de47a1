// The actions that use up a bounded amount of something.

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/check/probe/actions.hpp"

#include <chrono>
#include <cmath>
#include <ctime>
#include <fcntl.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace sandboxd::check {
namespace {

constexpr std::size_t megabyte = 1 << 20;

bool wasThrottled() {
    const Fd file(::open("/sys/fs/cgroup/cpu.stat", O_RDONLY));
    const std::string counters = file ? readAll(file.get(), "cpu.stat") : "";
    return counters.find("nr_throttled ") != std::string::npos &&
           counters.find("nr_throttled 0\n") == std::string::npos;
}

} // namespace

Attempt fillEach(const Operands& operands) {
    const std::size_t bytes = std::stoul(operands.at(0)) * megabyte;
    std::vector<Fd> files;
    for (std::size_t index = 1; index < operands.size(); ++index) {
        files.push_back(openFile(operands[index], O_TMPFILE | O_WRONLY, 0600));
        if (::fallocate(files.back().get(), 0, 0, static_cast<off_t>(bytes)) < 0) {
            return stoppedByErrno();
        }
    }
    return {Reach::Succeeded, "all was written"};
}

Attempt touchMemory(const Operands& operands) {
    const std::size_t bytes = std::stoul(operands.at(0)) * megabyte;
    void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throwErrno("map memory");
    }
    for (std::size_t offset = 0; offset < bytes; offset += 4096) {
        static_cast<volatile char*>(memory)[offset] = 1;
    }
    return {Reach::Succeeded, "got all of it"};
}

// A child that has ended counts as a task until it is waited for.
Attempt forkChildren(const Operands& operands) {
    const unsigned long wanted = std::stoul(operands.at(0));
    for (unsigned long started = 0; started < wanted; ++started) {
        const pid_t child = ::fork();
        if (child == 0) {
            ::_exit(0);
        }
        if (child < 0) {
            return {Reach::Stopped, "refused after " + std::to_string(started)};
        }
    }
    return {Reach::Succeeded, "all started"};
}

// A busy machine slows this as a limit does, so only the kernel's word that it throttled counts as being stopped.
Attempt spinAbove(const Operands& operands) {
    constexpr double burstSeconds = 0.1;
    constexpr double shortestSeconds = 1;
    constexpr double longestSeconds = 4;
    const double share = std::stod(operands.at(0)) / 100;
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t before = std::clock();
    for (double elapsed = 0; elapsed < longestSeconds;) {
        const double used = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
        elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        const auto percent = [&] { return std::to_string(std::lround(used / elapsed * 100)) + '%'; };
        const bool above = used > (share * elapsed) + burstSeconds;
        if (above && (elapsed > shortestSeconds || !wasThrottled())) {
            return {Reach::Succeeded, "got " + percent()};
        }
        if (elapsed > shortestSeconds && wasThrottled()) {
            return {Reach::Stopped, "throttled to " + percent()};
        }
    }
    return {Reach::Unclear, "the machine is too busy to tell"};
}

Attempt sleepThrough(const Operands& operands) {
    std::this_thread::sleep_for(std::chrono::seconds(std::stol(operands.at(0))));
    return {Reach::Succeeded, "ran to its end"};
}

Attempt printBytes(const Operands& operands) {
    writeAll(STDOUT_FILENO, std::string(std::stoul(operands.at(0)), '.'), "stdout");
    return {Reach::Succeeded, "all came through"};
}

} // namespace sandboxd::check
