#include "daemon/host_files/pattern_search.hpp"

#include "common/policy/path_patterns.hpp"
#include "common/sys/error.hpp"
#include "common/sys/file.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <list>
#include <mutex>
#include <poll.h>
#include <set>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <utility>

namespace sandboxd {
namespace {

constexpr std::size_t maxSearchedDirectories = 500'000;
constexpr std::size_t maxSearchResults = 100'000;
/// Well below PATH_MAX, so that whatever is found can be mounted over.
constexpr std::size_t maxSearchedPathBytes = 3000;
/// A smaller tree is searched about as fast as its events are read.
constexpr std::size_t fewestDirectoriesWatched = 4;
constexpr std::size_t maxTreesKept = 4;

/// Elsewhere a change may come from another machine, with no event.
bool reportsEveryChange(int directory) {
    constexpr std::uint64_t zfsMagic = 0x2fc12fc1;
    constexpr std::array<std::uint64_t, 7> local{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                                 F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                                 zfsMagic};
    struct statfs status{};
    return ::fstatfs(directory, &status) == 0 &&
           std::ranges::count(local, static_cast<std::uint64_t>(status.f_type)) != 0;
}

/// The user's editors need watches too, so all trees together take at most half.
std::size_t watchesForOneTree() {
    static const std::size_t share = [] {
        try {
            return std::stoul(readFile("/proc/sys/fs/inotify/max_user_watches")) / 2 / maxTreesKept;
        } catch (const std::exception&) {
            return std::size_t{0};
        }
    }();
    return share;
}

/// Tells whether some directories are as they were.
class DirectoryWatch {
public:
    DirectoryWatch()
        : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
          mounts_(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)) {}

    /// False if its changes would go unseen.
    bool add(int directory) {
        constexpr std::uint32_t changes = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_DELETE_SELF;
        const int watch = mounts_ && watches_.size() < watchesForOneTree() && reportsEveryChange(directory)
                              ? ::inotify_add_watch(events_.get(), procPath(directory).c_str(), changes)
                              : -1;
        return watch >= 0 && watches_.insert(watch).second;
    }

    /// Closing the descriptor would make the caller wait for the kernel.
    void clear() {
        for (const int watch : std::exchange(watches_, {})) {
            ::inotify_rm_watch(events_.get(), watch);
        }
    }

    /// Since the last call: a mount, a directory, or a file whose name may match.
    bool sawChange(const PathPatterns& patterns) {
        pollfd table{mounts_.get(), POLLPRI, 0};
        bool changed = ::poll(&table, 1, 0) != 0;
        alignas(inotify_event) std::array<char, 16384> buffer;
        for (ssize_t size = 0; (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
            for (const char* next = buffer.data(); next < buffer.data() + size;) {
                const auto* event = reinterpret_cast<const inotify_event*>(next);
                changed = changed || (event->mask & (IN_ISDIR | IN_Q_OVERFLOW | IN_DELETE_SELF)) != 0 ||
                          (event->len != 0 && patterns.mayMatch(event->name));
                next += sizeof(inotify_event) + event->len;
            }
        }
        return changed;
    }

private:
    Fd events_;
    Fd mounts_;
    std::set<int> watches_;
};

/// Breadth first, so that a limit leaves out the deepest.
class PatternWalk {
public:
    PatternWalk(const HostPath& top, const PathPatterns& exact, const PathPatterns& anyCase, DirectoryWatch* watch,
                std::size_t maxDirectories = maxSearchedDirectories)
        : top_(top), exact_(exact), anyCase_(anyCase), watch_(watch) {
        for (open_.push_back({"", exact.top(), anyCase.top()}); !open_.empty(); open_.pop_front()) {
            if (++directories > maxDirectories || found.matching.size() + found.inOtherCase.size() > maxSearchResults) {
                found.cut = true;
                break;
            }
            search(open_.front());
        }
        std::ranges::sort(found.inOtherCase);
    }

    [[nodiscard]] bool isWatched() const { return watch_ != nullptr; }

    PatternMatches found;
    std::size_t directories = 0;

private:
    struct Directory {
        /// Empty, or ending in a slash.
        std::string path;
        PathPatterns::Progress exact;
        PathPatterns::Progress anyCase;
    };

    void search(const Directory& directory) {
        const std::string path = top_.native() + '/' + directory.path;
        const std::unique_ptr<DIR, int (*)(DIR*)> stream(
            path.size() > maxSearchedPathBytes ? nullptr : ::opendir(path.c_str()), ::closedir);
        if (!stream) {
            noteUnsearched(path, directory);
            return;
        }
        if (watch_ != nullptr && !watch_->add(::dirfd(stream.get()))) {
            watch_ = nullptr;
        }
        while (const dirent* entry = ::readdir(stream.get())) {
            if (const std::string_view name = entry->d_name; name != "." && name != "..") {
                struct stat status{};
                judge(directory, entry->d_name,
                      entry->d_type == DT_DIR ||
                          (entry->d_type == DT_UNKNOWN && ::lstat((path + entry->d_name).c_str(), &status) == 0 &&
                           S_ISDIR(status.st_mode)));
            }
        }
    }

    /// Its owner could open it again, and anyone can guess a name.
    void noteUnsearched(const std::string& path, const Directory& directory) {
        if (path.size() <= maxSearchedPathBytes && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
            throwErrno("search for files to hide in", path);
        }
        struct stat status{};
        if (!directory.exact.empty() && !directory.path.empty() && ::stat(path.c_str(), &status) == 0 &&
            (status.st_uid == ::geteuid() || ::access(path.c_str(), X_OK) == 0)) {
            found.unsearched.push_back(directory.path.substr(0, directory.path.size() - 1));
        }
    }

    void judge(const Directory& directory, const char* name, bool isDirectory) {
        if (anyCase_.mayMatch(name)) {
            if (exact_.matches(directory.exact, name, isDirectory)) {
                found.matching.push_back(directory.path + name);
                return;
            }
            if (anyCase_.matches(directory.anyCase, name, isDirectory)) {
                found.inOtherCase.push_back(directory.path + name);
            }
        }
        if (isDirectory) {
            Directory below{directory.path + name + '/', exact_.enter(directory.exact, name),
                            anyCase_.enter(directory.anyCase, name)};
            if (!below.exact.empty() || !below.anyCase.empty()) {
                open_.push_back(std::move(below));
            }
        }
    }

    const HostPath& top_;
    const PathPatterns& exact_;
    const PathPatterns& anyCase_;
    DirectoryWatch* watch_;
    std::deque<Directory> open_;
};

struct SearchKey {
    HostPath top;
    FileIdentity identity;
    std::vector<std::string> patterns;
    bool operator==(const SearchKey&) const = default;
};

class KeptSearch {
public:
    PatternMatches answer(const SearchKey& key) {
        const std::scoped_lock lock(mutex_);
        if (key != key_) {
            key_ = key;
            exact_ = PathPatterns(key.patterns);
            anyCase_ = PathPatterns(key.patterns, PathPatterns::Case::Ignored);
            directories_ = 0;
            found_.reset();
        }
        if (found_ && !watch_->sawChange(anyCase_)) {
            return *found_;
        }
        found_.reset();
        if (directories_ < fewestDirectoriesWatched) {
            const PatternWalk small(key.top, exact_, anyCase_, nullptr, fewestDirectoriesWatched - 1);
            if (!small.found.cut) {
                return small.found;
            }
        }
        const bool worthWatching = directories_ <= watchesForOneTree();
        if (worthWatching && !watch_) {
            watch_.emplace();
        }
        if (watch_) {
            watch_->clear();
            watch_->sawChange(anyCase_);
        }
        const PatternWalk walk(key.top, exact_, anyCase_, worthWatching ? &*watch_ : nullptr);
        directories_ = walk.directories;
        if (walk.isWatched()) {
            found_ = walk.found;
        } else if (watch_) {
            watch_->clear();
        }
        return walk.found;
    }

private:
    std::mutex mutex_;
    SearchKey key_;
    PathPatterns exact_{std::vector<std::string>()};
    PathPatterns anyCase_{std::vector<std::string>()};
    std::size_t directories_ = 0;
    std::optional<DirectoryWatch> watch_;
    /// Given only while all its directories are watched.
    std::optional<PatternMatches> found_;
};

/// One that is in use is never taken for another tree, so a mount that hangs holds up only its own.
std::shared_ptr<KeptSearch> keptSearchFor(const SearchKey& key) {
    static std::mutex mutex;
    static std::list<std::pair<SearchKey, std::shared_ptr<KeptSearch>>> oldestFirst;
    const std::scoped_lock lock(mutex);
    auto found = std::ranges::find_if(oldestFirst, [&](const auto& kept) { return kept.first == key; });
    if (found == oldestFirst.end() && oldestFirst.size() < maxTreesKept) {
        found = oldestFirst.emplace(found, key, std::make_shared<KeptSearch>());
    } else if (found == oldestFirst.end()) {
        found = std::ranges::find_if(oldestFirst, [](const auto& kept) { return kept.second.use_count() == 1; });
    }
    if (found == oldestFirst.end()) {
        return std::make_shared<KeptSearch>();
    }
    found->first = key;
    oldestFirst.splice(oldestFirst.end(), oldestFirst, found);
    return found->second;
}

} // namespace

PatternMatches searchForPatterns(const HostFile& top, const std::vector<std::string>& patterns) {
    const SearchKey key{top.path, top.identity, patterns};
    return keptSearchFor(key)->answer(key);
}

} // namespace sandboxd
