#pragma once

#include <functional>
#include <sys/types.h>

namespace sandboxd::jail {

/// Owns a process for work that may take as long as the workload likes, so that it delays nothing else.
class Child {
public:
    explicit Child(const std::function<void()>& work);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

private:
    pid_t pid_;
};

/// Runs `work` in a process that shares this one's memory and descriptors, but not its namespaces or credentials.
/// Waits for it, and throws what it threw.
void runWithOwnCredentials(const std::function<void()>& work);

} // namespace sandboxd::jail
