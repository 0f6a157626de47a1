#include "daemon/helpers/init/descriptor_loan.hpp"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::jail {

DescriptorLoan::DescriptorLoan(std::span<const int> numbers, std::vector<Fd> files) {
    const int aboveAll = numbers.empty() ? 0 : std::ranges::max(numbers) + 1;
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        entries_.push_back({.number = numbers[index], .lent = duplicate(files.at(index).get(), aboveAll)});
    }
    files.clear();
    for (Entry& entry : entries_) {
        if (::fcntl(entry.number, F_GETFD) >= 0) {
            entry.own = duplicate(entry.number, aboveAll);
        }
    }
}

DescriptorLoan::~DescriptorLoan() {
    for (const Entry& entry : entries_) {
        if (entry.own) {
            ::dup3(entry.own.get(), entry.number, O_CLOEXEC);
        } else {
            ::close(entry.number);
        }
    }
}

bool DescriptorLoan::place() const {
    return std::ranges::all_of(entries_,
                               [](const Entry& entry) { return ::dup2(entry.lent.get(), entry.number) >= 0; });
}

} // namespace sandboxd::jail
