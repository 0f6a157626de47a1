#include "daemon/overlay/host_watcher.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/scope_exit.hpp"
#include "daemon/loop/waiting.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/tree/tree.hpp"

#include <cstring>
#include <deque>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/inotify.h>

namespace sandboxd {
namespace {

constexpr std::size_t maxWatchesPerTree = 4096;
constexpr std::size_t maxWatches = 16384;
/// A command that ends sooner costs no walk. What changed meanwhile is found by the directories' times.
constexpr auto watchAfter = std::chrono::milliseconds(100);
/// A save is several calls.
constexpr auto settleTime = std::chrono::milliseconds(15);
/// The coarse clock of file times may be a tick behind.
constexpr std::int64_t tickNanoseconds = 10'000'000;

constexpr std::uint32_t heededEvents =
    IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_CLOSE_WRITE | IN_ATTRIB | IN_ONLYDIR;

struct AddedWatches {
    std::vector<std::pair<int, std::string>> watches;
    std::set<std::string> changed;
    std::optional<std::string> shortfall;
};

/// Nobody edits these by hand, and they would use up the watches.
bool isWatchedLast(std::string_view name) {
    return name == "node_modules" || name == "objects" || name == "site-packages";
}

/// Breadth first, so that what is left out is the deepest.
AddedWatches addWatches(int instance, const HostPath& top, const std::set<std::string>& starts, std::size_t room,
                        std::int64_t since) {
    AddedWatches added;
    const Fd root = openFile(top, O_PATH | O_DIRECTORY);
    std::array<std::deque<std::string>, 2> queues{{{starts.begin(), starts.end()}, {}}};
    for (std::size_t rank = 0; rank < queues.size(); ++rank) {
        for (auto& queue = queues.at(rank); !queue.empty(); queue.pop_front()) {
            const std::string path = queue.front();
            if (added.watches.size() == room) {
                added.shortfall = rank == 0 ? std::optional("it has too many directories") : std::nullopt;
                return added;
            }
            try {
                Fd directory = openBeneath(root.get(), path, O_RDONLY | O_DIRECTORY);
                added.watches.emplace_back(
                    checked(::inotify_add_watch(instance, procPath(directory.get()).c_str(), heededEvents), "watch it"),
                    path);
                if (const timespec time = statOf(directory.get()).st_ctim;
                    time.tv_sec * 1'000'000'000 + time.tv_nsec >= since) {
                    added.changed.insert(path);
                }
                for (const files::DirectoryEntry& entry : files::readDirectory(std::move(directory))) {
                    if (entry.mayBeDirectory) {
                        queues.at(isWatchedLast(entry.name) ? 1 : rank).push_back(files::joined(path, entry.name));
                    }
                }
            } catch (const SystemError& error) {
                if (error.code() == ENOSPC) {
                    added.shortfall = "the sysctl fs.inotify.max_user_watches is used up";
                    return added;
                }
            }
        }
    }
    return added;
}

} // namespace

struct HostWatcher::Follower {
    HostPath top;
    Listener listener;
    Pace& pace;
    AsyncEvent news;
    std::int64_t since = files::nanosecondsNow() - tickNanoseconds;
    std::set<std::string> changed;
    std::set<std::string> unwatched;
    std::size_t watches = 0;

    void wake() {
        pace.idle.reset();
        news.set();
    }

    void noteShortfall(const std::string& why) {
        if (const auto tell = std::exchange(listener.incomplete, nullptr)) {
            tell(why);
        }
    }
};

HostWatcher::HostWatcher(Loop& loop, Workers& workers) : loop_(loop), workers_(workers), reader_(loop) {}

Task<> HostWatcher::follow(HostPath top, Listener listener, Pace& pace) {
    Follower follower{std::move(top), std::move(listener), pace, AsyncEvent(loop_)};
    follower.unwatched.emplace();
    co_await pace.hurry.waitFor(watchAfter);
    followers_.insert(&follower);
    const ScopeExit onLeave([&] { leave(follower); });
    while (true) {
        follower.news.reset();
        try {
            if (!follower.unwatched.empty()) {
                co_await watchBelow(follower, std::exchange(follower.unwatched, {}));
            }
        } catch (const Error& error) {
            follower.noteShortfall(error.what());
        }
        if (!follower.changed.empty()) {
            co_await follower.listener.changed(std::exchange(follower.changed, {}));
        }
        if (!follower.news.isSet()) {
            pace.idle.set();
        }
        co_await follower.news.wait();
        co_await pace.hurry.waitFor(settleTime);
    }
}

Task<> HostWatcher::watchBelow(Follower& follower, std::set<std::string> directories) {
    if (!instance_) {
        instance_ =
            std::make_shared<Fd>(checked(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "make an inotify instance"));
        reader_.spawn(readEvents(instance_));
    }
    const std::size_t room = std::min(maxWatchesPerTree - std::min(maxWatchesPerTree, follower.watches),
                                      maxWatches - std::min(maxWatches, watches_.size()));
    auto add = [instance = instance_, top = follower.top, directories = std::move(directories), room,
                since = follower.since] { return addWatches(instance->get(), top, directories, room, since); };
    ++adding_;
    const ScopeExit done([this] { --adding_; });
    AddedWatches added = co_await workers_.runAbandonable(add);
    for (auto& [watch, path] : added.watches) {
        follower.watches += watches_[watch].insert_or_assign(&follower, std::move(path)).second ? 1 : 0;
    }
    follower.changed.merge(added.changed);
    if (added.shortfall) {
        follower.noteShortfall(*added.shortfall);
    }
}

Task<> HostWatcher::readEvents(std::shared_ptr<Fd> instance) {
    AsyncFd events(loop_, duplicate(instance->get()));
    // The last close of an instance blocks for some milliseconds.
    const ScopeExit release([&] {
        events.close();
        workers_.post([held = std::move(instance)] {});
    });
    std::vector<char> buffer(64 << 10);
    while (true) {
        const std::size_t count = co_await events.read(buffer);
        dispatch({buffer.data(), count});
    }
}

void HostWatcher::dispatch(std::string_view events) {
    for (inotify_event event{}; events.size() >= sizeof event; events.remove_prefix(sizeof event + event.len)) {
        std::memcpy(&event, events.data(), sizeof event);
        if ((event.mask & IN_Q_OVERFLOW) != 0) {
            for (Follower* follower : followers_) {
                follower->changed.emplace();
                follower->wake();
            }
        }
        const auto watch = watches_.find(event.wd);
        if (watch == watches_.end()) {
            continue;
        }
        const std::string_view padded = events.substr(sizeof event, event.len);
        const bool newDirectory = (event.mask & IN_ISDIR) != 0 && (event.mask & (IN_CREATE | IN_MOVED_TO)) != 0;
        for (const auto& [follower, path] : watch->second) {
            if ((event.mask & IN_IGNORED) != 0) {
                --follower->watches;
                continue;
            }
            follower->changed.insert(path);
            if (newDirectory) {
                follower->unwatched.insert(files::joined(path, padded.substr(0, padded.find('\0'))));
            }
            follower->wake();
        }
        if ((event.mask & IN_IGNORED) != 0) {
            watches_.erase(watch);
        }
    }
}

void HostWatcher::leave(Follower& follower) {
    followers_.erase(&follower);
    for (auto watch = watches_.begin(); watch != watches_.end();) {
        watch->second.erase(&follower);
        const bool unwanted = watch->second.empty() && adding_ == 0;
        if (unwanted && !followers_.empty()) {
            ::inotify_rm_watch(instance_->get(), watch->first);
        }
        watch = unwanted ? watches_.erase(watch) : std::next(watch);
    }
    if (followers_.empty()) {
        instance_.reset();
        reader_.cancel();
    }
}

} // namespace sandboxd
