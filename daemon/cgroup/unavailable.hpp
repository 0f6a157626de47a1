#pragma once

#include "common/sys/error.hpp"

#include <string>
#include <unistd.h>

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
    if (::access("/usr/sbin/grubby", F_OK) == 0) { // Fedora and RHEL, which have no update-grub
        return "run: sudo grubby --update-kernel=ALL --args=" + option + " && sudo reboot";
    }
    return "add " + option + " to GRUB_CMDLINE_LINUX in the host's /etc/default/grub, then: sudo update-grub && " +
           "sudo reboot";
}

} // namespace sandboxd::cgroup
