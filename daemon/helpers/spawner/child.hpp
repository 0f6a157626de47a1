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

} // namespace sandboxd::jail
