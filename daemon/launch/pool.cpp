#include "daemon/launch/pool.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/scope_exit.hpp"
#include "daemon/loop/log.hpp"

#include <algorithm>
#include <fcntl.h>
#include <poll.h>

namespace sandboxd {
namespace {

/// Lets the client that was just answered finish, before work that nobody waits for competes with it.
constexpr auto clientsLead = std::chrono::milliseconds(1);
constexpr auto idleLimit = std::chrono::seconds(30);

/// An overlay remembers what it once saw of the host, and a copy is of one moment. Files on disk are one sandbox's.
bool canWait(const Blueprint& blueprint) {
    return !writesToDisk(blueprint.jail) && std::ranges::none_of(blueprint.jail.root, [](const RootEntry& entry) {
        return entry.kind == EntryKind::Overlay || entry.kind == EntryKind::View;
    });
}

Task<> takeDown(std::shared_ptr<Jail> jail) {
    co_await sleepFor(clientsLead);
    co_await jail->dismantle();
}

} // namespace

struct Pool::Slot {
    Slot(Loop& loop, std::shared_ptr<Jail> made) : jail(std::move(made)), wanted(loop), settled(loop), left(loop) {}

    std::shared_ptr<Jail> jail;
    /// A run waits for it.
    AsyncEvent wanted;
    /// Its preparation is over, for better or worse.
    AsyncEvent settled;
    AsyncEvent left;
    bool taken = false;
};

Pool::Pool(LaunchContext context, std::size_t capacity)
    : context_(context),
      info_{.capacity = capacity},
      hostMounts_(openFile("/proc/self/mountinfo", O_RDONLY)),
      tasks_(context.loop) {}

Task<std::shared_ptr<Jail>> Pool::take(const Blueprint& blueprint, const std::string& description) {
    if (pollfd table{hostMounts_.get(), POLLPRI, 0}; ::poll(&table, 1, 0) > 0) {
        dropIf([](const Jail&) { return true; });
    }
    const auto found = std::ranges::find_if(slots_, [&](const auto& slot) {
        return slot->jail->description() == description && slot->jail->blueprint() == blueprint;
    });
    if (found != slots_.end()) {
        const std::shared_ptr<Slot> slot = std::move(*found);
        slots_.erase(found);
        slot->wanted.set();
        const ScopeExit leave([claimed = slot.get()] { claimed->left.set(); }); // also if this task is cancelled
        co_await slot->settled.wait();
        slot->taken = slot->jail->isAlive() && !slot->jail->mountsChanged();
        if (slot->taken) {
            ++info_.hits;
            co_return slot->jail;
        }
    }
    // The same policy and the same mount points, and yet another blueprint: something behind them has changed.
    dropIf([&](const Jail& jail) {
        return jail.description() == description && std::ranges::equal(jail.blueprint().jail.root, blueprint.jail.root,
                                                                       {}, &RootEntry::inside, &RootEntry::inside);
    });
    ++info_.misses;
    co_return nullptr;
}

void Pool::replenish(const Jail& used) {
    if (info_.capacity == 0 || !canWait(used.blueprint())) {
        return;
    }
    if (slots_.size() >= info_.capacity) {
        const Jail* oldest = slots_.front()->jail.get();
        if (oldest->blueprint() == used.blueprint()) {
            return;
        }
        dropIf([&](const Jail& jail) { return &jail == oldest; });
    }
    auto jail = std::make_shared<Jail>(context_, used.blueprint(), used.description());
    tasks_.spawn(tend(slots_.emplace_back(std::make_shared<Slot>(context_.loop, std::move(jail)))));
}

Task<> Pool::tend(std::shared_ptr<Slot> slot) {
    co_await slot->wanted.waitFor(clientsLead);
    try {
        co_await slot->jail->prepare(newId());
    } catch (const std::exception& error) {
        log::debug("no sandbox could be prepared: {}", error.what());
    }
    slot->settled.set();
    if (slot->jail->isAlive()) {
        co_await slot->left.waitFor(idleLimit);
    }
    if (slot->wanted.isSet()) {
        co_await slot->left.wait();
    }
    if (!slot->taken) {
        slots_.remove(slot);
        co_await slot->jail->dismantle();
    }
}

void Pool::dropIf(const std::function<bool(const Jail&)>& stale) {
    std::erase_if(slots_, [&](const auto& slot) {
        if (stale(*slot->jail)) {
            slot->left.set();
        }
        return slot->left.isSet();
    });
}

void Pool::retire(std::shared_ptr<Jail> jail) {
    tasks_.spawn(takeDown(std::move(jail)));
}

PoolInfo Pool::info() const {
    PoolInfo info = info_;
    info.ready = static_cast<std::uint64_t>(
        std::ranges::count_if(slots_, [](const auto& slot) { return slot->jail->isAlive(); }));
    return info;
}

Task<> Pool::stop() {
    info_.capacity = 0;
    dropIf([](const Jail&) { return true; });
    co_await tasks_.join();
}

} // namespace sandboxd
