#pragma once

#include "common/sys/fd.hpp"

#include <span>
#include <vector>

namespace sandboxd::jail {

/// Gives a child descriptors under numbers of its choice, while it still shares the init's table. What the init has
/// under those numbers is set aside, and is back when this goes.
class DescriptorLoan {
public:
    /// `files` are closed. Make it after every other descriptor that is to go has gone.
    DescriptorLoan(std::span<const int> numbers, std::vector<Fd> files);
    DescriptorLoan(const DescriptorLoan&) = delete;
    DescriptorLoan& operator=(const DescriptorLoan&) = delete;
    ~DescriptorLoan();

    /// For the child, once it needs none of the init's own descriptors. False, with errno set, if it fails.
    [[nodiscard]] bool place() const;

private:
    struct Entry {
        int number = 0;
        Fd lent;
        Fd own;
    };
    std::vector<Entry> entries_;
};

} // namespace sandboxd::jail
