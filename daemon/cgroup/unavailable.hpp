#pragma once

#include "common/sys/error.hpp"

#include <string>

namespace sandboxd::cgroup {

/// The host lacks something. The two halves stay apart, so that they can become a Finding.
class Unavailable : public Error {
public:
    Unavailable(const std::string& why, const std::string& mend) : Error(why, mend), reason(why), remedy(mend) {}

    std::string reason;
    std::string remedy;
};

/// The remedy for what only a kernel option mends.
inline std::string bootWith(const std::string& option) {
    return "add " + option + " to GRUB_CMDLINE_LINUX in the host's /etc/default/grub, then: sudo update-grub && " +
           "sudo reboot";
}

} // namespace sandboxd::cgroup
