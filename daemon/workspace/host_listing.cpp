#include "daemon/workspace/host_listing.hpp"

#include "common/sys/error.hpp"
#include "common/sys/file.hpp"
#include "daemon/tree/tree.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <fcntl.h>

namespace sandboxd::files {
namespace {

constexpr std::size_t maxListedNames = 100'000;

std::uint64_t listingKey(std::string_view path) {
    return std::hash<std::string_view>()(path);
}

} // namespace

HostListing HostListing::take(const OverlaySpec& overlay, std::int64_t since, const Progress& progress) {
    HostListing listing;
    auto& entries = listing.entries_;
    Fd root;
    for (std::deque<std::string> waiting{""}; !waiting.empty(); waiting.pop_front()) {
        const std::string& path = waiting.front();
        std::size_t certain = entries.size();
        try {
            if (path.empty()) {
                root = openWithoutLinks(overlay.host, O_PATH | O_DIRECTORY);
                entries.push_back({listingKey(path), statOf(root.get()).st_ino});
                ++certain;
            }
            const Fd directory = openBeneath(root.get(), path, O_RDONLY | O_DIRECTORY);
            const auto names = readDirectory(duplicate(directory.get()), maxListedNames);
            if (progress.isCancelled() || entries.size() + names.size() >= maxListedNames) {
                break;
            }
            entries.push_back({listingKey(path + "/"), 0});
            for (const auto& entry : names) {
                std::string child = joined(path, entry.name);
                const auto node = entry.mayBeDirectory ? nodeIn(directory.get(), entry.name) : std::nullopt;
                entries.push_back({listingKey(child), isA(node, FileKind::Directory) ? node->inode : 0});
                if (isA(node, FileKind::Directory) && !isAtOrBelowAny(child, overlay.hidden)) {
                    waiting.push_back(std::move(child));
                }
            }
            if (nodeIn(directory.get(), ".").value_or(Node{.touched = since}).touched >= since) {
                entries.resize(certain);
            }
        } catch (const Error&) {
            entries.resize(certain);
        }
    }
    std::ranges::sort(entries, {}, &Entry::key);
    return listing;
}

HostListing HostListing::read(const HostPath& file, std::int64_t since) {
    HostListing listing;
    try {
        const std::string bytes = readFile(file, 2 * maxListedNames * sizeof(Entry));
        std::vector<Entry> entries(bytes.size() / sizeof(Entry));
        if (entries.empty()) {
            return listing;
        }
        std::memcpy(entries.data(), bytes.data(), entries.size() * sizeof(Entry));
        const Entry trailer = entries.back();
        entries.pop_back();
        if (std::cmp_equal(trailer.key, since) && trailer.inode == entries.size() &&
            std::ranges::is_sorted(entries, {}, &Entry::key)) {
            listing.entries_ = std::move(entries);
        }
    } catch (const Error&) {
        return listing;
    }
    return listing;
}

void HostListing::write(const HostPath& file, std::int64_t since) const {
    auto entries = entries_;
    entries.push_back({static_cast<std::uint64_t>(since), entries_.size()});
    writeAll(openFile(file, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(),
             {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)}, file.native());
}

bool HostListing::covers(std::string_view path) const {
    return find(path.empty() ? std::string() : std::string(parentOf(path)) + "/").has_value();
}

std::optional<std::uint64_t> HostListing::find(std::string_view path) const {
    const auto found = std::ranges::lower_bound(entries_, listingKey(path), {}, &Entry::key);
    return found != entries_.end() && found->key == listingKey(path) ? std::optional(found->inode) : std::nullopt;
}

} // namespace sandboxd::files
