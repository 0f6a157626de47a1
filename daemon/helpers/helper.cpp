#include "daemon/helpers/helper.hpp"

#include "common/sys/error.hpp"

#include <cstdio>
#include <fcntl.h>
#include <tuple>

namespace sandboxd::jail {
namespace {

struct DaemonGone : std::exception {};

} // namespace

int runHelper(void (*work)()) {
    try {
        checked(::fcntl(channelDescriptor, F_SETFD, FD_CLOEXEC), "find the channel: only sandboxd runs this program");
        work();
    } catch (const DaemonGone&) {
        return 0;
    } catch (const std::exception& error) {
        std::ignore = std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return 0;
}

Message nextMessage() {
    Received received = receive(channelDescriptor);
    if (!received.message) {
        throw DaemonGone();
    }
    return std::move(*received.message);
}

Message expect(MessageType type) {
    Message message = nextMessage();
    if (message.type != type) {
        throwOtherRelease();
    }
    return message;
}

void report(MessageType type, std::uint32_t subject, int value, const std::vector<int>& descriptors) {
    if (!send(channelDescriptor, type, subject, value, descriptors)) {
        throw DaemonGone();
    }
}

} // namespace sandboxd::jail
