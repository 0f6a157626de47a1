#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <utility>
#include <vector>

namespace sandboxd::evidence {

/// How many cores this process may run on.
std::size_t usableCores();

/// Examines items on every core, and hands the findings to the caller's thread in the items' order. It holds a bounded
/// number of bytes, however many items pass through.
template <typename Item, typename Finding>
class ParallelChecks {
public:
    ParallelChecks(std::function<Finding(Item)> examine, std::function<void(Finding)> take)
        : examine_(std::move(examine)), take_(std::move(take)) {}
    ParallelChecks(const ParallelChecks&) = delete;
    ParallelChecks& operator=(const ParallelChecks&) = delete;
    ~ParallelChecks() = default;

    void add(Item item, std::size_t bytes) {
        items_.push_back(std::move(item));
        itemBytes_ += bytes + sizeof(Item) + sizeof(Finding);
        if (itemBytes_ >= groupBytes) {
            start(std::launch::async | std::launch::deferred); // the second, if no thread can be had
        }
        while (groups_.size() > maxGroups_ || heldBytes_ > maxHeldBytes) {
            takeOldest();
        }
    }

    /// Hands over all that is left.
    void finish() {
        start(std::launch::deferred);
        while (!groups_.empty()) {
            takeOldest();
        }
    }

private:
    static constexpr std::size_t groupBytes = 512 << 10;
    static constexpr std::size_t maxHeldBytes = 128 << 20;

    struct Group {
        std::future<std::vector<Finding>> findings;
        std::size_t bytes = 0;
    };

    void start(std::launch how) {
        // Shared, since a start that fails has already moved from what it was given.
        const auto items = std::make_shared<std::vector<Item>>(std::exchange(items_, {}));
        const auto examineAll = [this, items] {
            std::vector<Finding> findings;
            findings.reserve(items->size());
            for (Item& item : *items) {
                findings.push_back(examine_(std::move(item)));
            }
            return findings;
        };
        heldBytes_ += itemBytes_;
        groups_.push_back({std::async(how, examineAll), std::exchange(itemBytes_, 0)});
    }

    void takeOldest() {
        Group group = std::move(groups_.front());
        groups_.pop_front();
        heldBytes_ -= group.bytes;
        for (Finding& finding : group.findings.get()) {
            take_(std::move(finding));
        }
    }

    std::function<Finding(Item)> examine_;
    std::function<void(Finding)> take_;
    std::size_t maxGroups_ = 2 * usableCores();
    std::vector<Item> items_;
    std::size_t itemBytes_ = 0;
    std::size_t heldBytes_ = 0;
    /// Last, since its destruction waits for the threads.
    std::deque<Group> groups_;
};

} // namespace sandboxd::evidence
