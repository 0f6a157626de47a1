#include "common/evidence/parallel_checks.hpp"

#include <algorithm>
#include <sched.h>
#include <thread>

namespace sandboxd::evidence {

std::size_t usableCores() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return static_cast<std::size_t>(CPU_COUNT(&allowed));
    }
    return std::max(1U, std::thread::hardware_concurrency());
}

} // namespace sandboxd::evidence
