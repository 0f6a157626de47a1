#include "daemon/helpers/tree_stream.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "common/sys/random.hpp"
#include "common/text/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <fcntl.h>
#include <unistd.h>

namespace sandboxd::jail {
namespace {

constexpr std::size_t blockBytes = 256 << 10;
constexpr std::uint64_t maxEntries = 5'000'000;

struct Header {
    EntryType type;
    std::uint32_t mode;
    std::uint64_t bytes;
    std::uint32_t pathBytes;
    std::uint32_t targetBytes;
};
using HeaderBytes = std::array<char, sizeof(Header)>;

void readExactly(int pipe, char* data, std::size_t size) {
    while (size > 0) {
        const auto count = static_cast<std::size_t>(checked(TEMP_FAILURE_RETRY(::read(pipe, data, size)), "receive"));
        if (count == 0) {
            throw CutOff();
        }
        data += count;
        size -= count;
    }
}

void writeEntry(int pipe, const TreeEntry& entry) {
    const auto header = std::bit_cast<HeaderBytes>(Header{entry.type, entry.mode, entry.bytes,
                                                          static_cast<std::uint32_t>(entry.path.size()),
                                                          static_cast<std::uint32_t>(entry.linkTarget.size())});
    sendBytes(pipe, std::string(header.data(), header.size()) + entry.path + entry.linkTarget);
}

/// `file` may be O_PATH.
TreeEntry describeEntry(int file, std::string path) {
    const struct stat status = statOf(file);
    TreeEntry entry{.type = EntryType::Other, .mode = status.st_mode & ACCESSPERMS, .path = std::move(path)};
    if (S_ISREG(status.st_mode)) {
        entry.type = EntryType::File;
        entry.bytes = static_cast<std::uint64_t>(status.st_size);
    } else if (S_ISDIR(status.st_mode)) {
        entry.type = EntryType::Directory;
    } else if (S_ISLNK(status.st_mode)) {
        entry.type = EntryType::Link;
        entry.linkTarget = readLink(file, "");
    }
    return entry;
}

std::vector<std::string> namesIn(int directory) {
    std::vector<std::string> names;
    std::error_code failure;
    for (std::filesystem::directory_iterator next(procPath(directory), failure), end; !failure && next != end;
         next.increment(failure)) {
        names.push_back(next->path().filename());
    }
    if (failure) {
        throw SystemError(failure.value(), "list it");
    }
    std::ranges::sort(names);
    return names;
}

std::string below(const std::string& top, const std::string& path) {
    return top.empty() || path.empty() ? top + path : top + '/' + path;
}

class TreeReceiver {
public:
    TreeReceiver(int pipe, int directory, const ReceiveRules& rules)
        : pipe_(pipe), directory_(directory), rules_(rules) {}

    void take(const TreeEntry& entry, const HostPath& path) {
        unread_ = entry.bytes;
        try {
            if (rules_.admits(entry)) {
                place(entry, path);
            }
        } catch (const SystemError& error) {
            if (error.code() == ENOSPC || error.code() == EDQUOT) {
                throw;
            }
            rules_.skipped(entry.path, error.code() == ELOOP ? "a symbolic link is in the way" : error.what());
        }
        while (unread_ > 0) {
            nextBlock();
        }
    }

    [[nodiscard]] TreeTotals totals() const { return totals_; }

private:
    void place(const TreeEntry& entry, const HostPath& path) {
        const Fd parent = openBeneath(directory_, "." / path.parent_path(), O_PATH | O_DIRECTORY);
        const HostPath leaf = path.filename();
        if (entry.type == EntryType::Directory) {
            if (::mkdirat(parent.get(), leaf.c_str(), (entry.mode & rules_.modeMask) | S_IRWXU) < 0 &&
                errno != EEXIST) {
                throwErrno("create it");
            }
            return;
        }
        if (entry.type == EntryType::Other) {
            rules_.skipped(entry.path, "it is no regular file");
            return;
        }
        try {
            if (entry.type == EntryType::Link) {
                checked(::symlinkat(entry.linkTarget.c_str(), parent.get(), draft_.c_str()), "create it");
            } else {
                fill(openBeneath(parent.get(), draft_, O_WRONLY | O_CREAT | O_EXCL, 0600).get(), entry);
            }
            checked(::renameat(parent.get(), draft_.c_str(), parent.get(), leaf.c_str()), "put it in place");
        } catch (const Error&) {
            ::unlinkat(parent.get(), draft_.c_str(), 0);
            throw;
        }
        ++totals_.files;
        totals_.bytes += entry.bytes;
    }

    void fill(int file, const TreeEntry& entry) {
        while (unread_ > 0) {
            const std::string_view block = nextBlock();
            if (block.find_first_not_of('\0') == std::string_view::npos) {
                checked(::lseek(file, static_cast<off_t>(block.size()), SEEK_CUR), "write it");
            } else if ((stored_ += block.size()) > rules_.maxBytes) {
                throw Error("the copy is larger than the limit of " + humanBytes(rules_.maxBytes),
                            "copy less at a time; the limit is filesystem.maxWorkspaceMb");
            } else {
                writeAll(file, block, "it");
            }
        }
        checked(::ftruncate(file, static_cast<off_t>(entry.bytes)), "write it");
        checked(::fchmod(file, entry.mode & rules_.modeMask), "set its mode");
    }

    std::string_view nextBlock() {
        const std::size_t size = std::min<std::uint64_t>(unread_, block_.size());
        readExactly(pipe_, block_.data(), size);
        unread_ -= size;
        return {block_.data(), size};
    }

    int pipe_;
    int directory_;
    const ReceiveRules& rules_;
    std::string draft_ = ".sandboxd-" + randomHex(16);
    std::vector<char> block_ = std::vector<char>(blockBytes);
    std::uint64_t unread_ = 0;
    std::uint64_t stored_ = 0;
    TreeTotals totals_;
};

} // namespace

void sendBytes(int pipe, std::string_view bytes) {
    try {
        writeAll(pipe, bytes, "the copy");
    } catch (const SystemError& error) {
        if (error.code() == EPIPE) {
            throw CutOff();
        }
        throw;
    }
}

std::uint64_t passOn(int from, int to, std::uint64_t bytes) {
    std::vector<char> block(std::min<std::uint64_t>(bytes, blockBytes));
    std::uint64_t passed = 0;
    while (passed < bytes) {
        const auto count = static_cast<std::size_t>(checked(
            TEMP_FAILURE_RETRY(::read(from, block.data(), std::min<std::uint64_t>(block.size(), bytes - passed))),
            "read"));
        if (count == 0) {
            break;
        }
        sendBytes(to, {block.data(), count});
        passed += count;
    }
    return passed;
}

TreeTotals sendTree(int directory, const std::string& name, int pipe, const SkipReport& skipped) {
    TreeTotals totals;
    for (std::vector<std::string> pending{""}; !pending.empty();) {
        const std::string path = std::move(pending.back());
        pending.pop_back();
        TreeEntry entry;
        Fd contents;
        try {
            const Fd file = openBeneath(directory, below(name, path), O_PATH | O_NOFOLLOW);
            entry = describeEntry(file.get(), path);
            if (entry.type == EntryType::File) {
                contents = openFile(procPath(file.get()), O_RDONLY);
            } else if (entry.type == EntryType::Directory) {
                const std::vector<std::string> names = namesIn(file.get());
                std::transform(names.rbegin(), names.rend(), std::back_inserter(pending),
                               [&](const std::string& child) { return below(path, child); });
            }
        } catch (const SystemError& error) {
            skipped(path, std::generic_category().message(error.code()));
            continue;
        }
        writeEntry(pipe, entry);
        if (contents && passOn(contents.get(), pipe, entry.bytes) != entry.bytes) {
            throw Error(below(name, path) + " shrank while it was being copied");
        }
        totals.files += contents || entry.type == EntryType::Link ? 1 : 0;
        totals.bytes += entry.bytes;
    }
    writeEntry(pipe, {});
    return totals;
}

void sendListing(int directory, int pipe) {
    for (const std::string& name : namesIn(directory)) {
        if (const Fd file(::openat(directory, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)); file) {
            writeEntry(pipe, describeEntry(file.get(), name));
        }
    }
    writeEntry(pipe, {});
}

std::optional<TreeEntry> readEntry(int pipe) {
    HeaderBytes bytes{};
    readExactly(pipe, bytes.data(), bytes.size());
    const auto header = std::bit_cast<Header>(bytes);
    if (header.type == EntryType::End) {
        return std::nullopt;
    }
    if (header.type > EntryType::End || std::max(header.pathBytes, header.targetBytes) > PATH_MAX) {
        throw Error("the copy is garbled");
    }
    TreeEntry entry{header.type, header.mode & ACCESSPERMS, header.bytes, std::string(header.pathBytes, '\0'),
                    std::string(header.targetBytes, '\0')};
    readExactly(pipe, entry.path.data(), entry.path.size());
    readExactly(pipe, entry.linkTarget.data(), entry.linkTarget.size());
    if (!entry.path.empty() && SandboxPath('/' + entry.path).string() != '/' + entry.path) {
        throw Error("the copy is garbled");
    }
    return entry;
}

TreeTotals receiveTree(int pipe, int directory, const std::string& name, const ReceiveRules& rules) {
    TreeReceiver receiver(pipe, directory, rules);
    for (std::uint64_t count = 0; const auto entry = readEntry(pipe); ++count) {
        if (count == maxEntries) {
            throw Error("the copy has more than the limit of " + std::to_string(maxEntries) + " entries");
        }
        receiver.take(*entry, below(name, entry->path));
    }
    return receiver.totals();
}

} // namespace sandboxd::jail
