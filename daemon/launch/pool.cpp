#include "daemon/launch/pool.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/scope_exit.hpp"
#include "daemon/loop/log.hpp"
#include "daemon/loop/workers.hpp"

#include <algorithm>
#include <fcntl.h>
#include <poll.h>
#include <utility>

namespace sandboxd {
namespace {

/// Lets the client that was just answered finish, before work that nobody waits for competes with it.
constexpr auto clientsLead = std::chrono::milliseconds(1);
constexpr auto idleLimit = std::chrono::seconds(30);

/// An overlay can be made to forget what it saw of the host, but for the directories on the way to a mount inside it.
/// A copy is of one moment, and a kept home is locked by the run.
bool canWait(const Jail& jail) {
    const std::vector<RootEntry>& root = jail.blueprint().jail.root;
    const auto isOverlay = [](const RootEntry& entry) { return entry.kind == EntryKind::Overlay; };
    const auto liesDeepInOverlay = [&](const RootEntry& inner) {
        return std::ranges::any_of(root, [&](const RootEntry& outer) {
            return isOverlay(outer) && inner.inside.isWithin(outer.inside) &&
                   inner.inside.string().rfind('/') > outer.inside.string().size();
        });
    };
    return std::cmp_equal(std::ranges::count_if(root, isOverlay), jail.mountedOverlays().size()) &&
           std::ranges::none_of(root, [&](const RootEntry& entry) {
               return entry.kind == EntryKind::View || isKeptHome(entry) || liesDeepInOverlay(entry);
           });
}

Task<> takeDown(std::shared_ptr<Jail> jail) {
    co_await sleepFor(clientsLead);
    co_await jail->dismantle();
}

} // namespace

struct Pool::Slot {
    Slot(Loop& loop, Blueprint planned, std::string text)
        : blueprint(std::move(planned)), description(std::move(text)), wanted(loop), settled(loop), left(loop) {}

    [[nodiscard]] bool isReady() const { return jail && jail->isAlive(); }

    /// As it was planned, without the directories on disk.
    Blueprint blueprint;
    std::string description;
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

void Pool::dropAllIfHostMountsChanged() {
    if (pollfd table{hostMounts_.get(), POLLPRI, 0}; ::poll(&table, 1, 0) > 0) {
        dropIf([](const Slot&) { return true; });
        systemRoots_.clear();
    }
}

std::shared_ptr<Jail> Pool::newJail(Blueprint blueprint, std::string description) {
    dropAllIfHostMountsChanged();
    std::shared_ptr<SystemRoot> systemRoot = systemRoots_.find(blueprint.jail.root);
    return std::make_shared<Jail>(context_, std::move(blueprint), std::move(description), std::move(systemRoot));
}

Task<std::shared_ptr<Jail>> Pool::take(const Blueprint& blueprint, const std::string& description) {
    dropAllIfHostMountsChanged();
    const auto found = std::ranges::find_if(
        slots_, [&](const auto& slot) { return slot->description == description && slot->blueprint == blueprint; });
    if (found != slots_.end()) {
        const std::shared_ptr<Slot> slot = std::move(*found);
        slots_.erase(found);
        slot->wanted.set();
        const ScopeExit leave([claimed = slot.get()] { claimed->left.set(); }); // also if this task is cancelled
        co_await slot->settled.wait();
        slot->taken = slot->isReady() && canWait(*slot->jail) && !slot->jail->mountsChanged();
        if (slot->taken) {
            ++info_.hits;
            co_return slot->jail;
        }
    }
    // The same policy and the same mount points, and yet another blueprint: something behind them has changed.
    dropIf([&](const Slot& slot) {
        return slot.description == description && std::ranges::equal(slot.blueprint.jail.root, blueprint.jail.root, {},
                                                                     &RootEntry::inside, &RootEntry::inside);
    });
    ++info_.misses;
    co_return nullptr;
}

void Pool::replenish(const Blueprint& blueprint, const Jail& used, StorageMaker makeStorage) {
    if (info_.capacity == 0 || !canWait(used)) {
        return;
    }
    if (slots_.size() >= info_.capacity) {
        const Slot* oldest = slots_.front().get();
        if (oldest->blueprint == blueprint) {
            return;
        }
        dropIf([&](const Slot& slot) { return &slot == oldest; });
    }
    slots_.push_back(std::make_shared<Slot>(context_.loop, blueprint, used.description()));
    tasks_.spawn(tend(slots_.back(), std::move(makeStorage)));
}

Task<> Pool::fill(Slot& slot, const StorageMaker& makeStorage) {
    Blueprint blueprint = slot.blueprint;
    WorkspaceMount mount;
    auto make = [&] { mount = makeStorage(blueprint.jail); };
    if (writesToDisk(blueprint.jail)) {
        co_await context_.workers.run(make);
    }
    slot.jail = newJail(std::move(blueprint), slot.description);
    co_await slot.jail->prepare(newId(), std::move(mount));
}

Task<> Pool::tend(std::shared_ptr<Slot> slot, StorageMaker makeStorage) {
    co_await slot->wanted.waitFor(clientsLead);
    try {
        co_await fill(*slot, makeStorage);
    } catch (const std::exception& error) {
        log::debug("no sandbox could be prepared: {}", error.what());
    }
    slot->settled.set();
    if (slot->isReady()) {
        co_await slot->left.waitFor(idleLimit);
    }
    if (slot->wanted.isSet()) {
        co_await slot->left.wait();
    }
    if (!slot->taken) {
        slots_.remove(slot);
    }
    if (!slot->taken && slot->jail) {
        co_await slot->jail->dismantle();
    }
}

void Pool::dropIf(const std::function<bool(const Slot&)>& stale) {
    std::erase_if(slots_, [&](const auto& slot) {
        if (stale(*slot)) {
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
    info.ready =
        static_cast<std::uint64_t>(std::ranges::count_if(slots_, [](const auto& slot) { return slot->isReady(); }));
    return info;
}

Task<> Pool::stop() {
    info_.capacity = 0;
    dropIf([](const Slot&) { return true; });
    co_await tasks_.join();
}

} // namespace sandboxd
