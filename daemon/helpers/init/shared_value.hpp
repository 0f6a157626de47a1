#pragma once

#include <memory>
#include <sys/mman.h>

namespace sandboxd::jail {

/// A value that a forked child can write for its parent.
template <typename T>
class SharedValue {
public:
    SharedValue() {
        void* memory = ::mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        value_ = memory == MAP_FAILED ? nullptr : std::construct_at(static_cast<T*>(memory));
    }
    SharedValue(const SharedValue&) = delete;
    SharedValue& operator=(const SharedValue&) = delete;
    ~SharedValue() {
        if (value_ != nullptr) {
            std::destroy_at(value_);
            ::munmap(value_, sizeof(T));
        }
    }

    /// Null, with errno set, if there was no memory for it.
    [[nodiscard]] T* get() const { return value_; }

private:
    T* value_;
};

} // namespace sandboxd::jail
