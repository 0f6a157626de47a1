#include "daemon/changes/host_history.hpp"

namespace sandboxd::files {

bool HostHistory::isInOtherDirectory(std::string_view path, bool hasEntry) {
    const Fate fate = fateOf(parentOf(path));
    return fate == Fate::Replaced || (fate == Fate::New && hasEntry);
}

HostHistory::Fate HostHistory::fateOf(std::string_view directory) {
    if (const auto known = fates_.find(directory); known != fates_.end()) {
        return known->second;
    }
    const Fate above = directory.empty() ? Fate::Same : fateOf(parentOf(directory));
    return fates_[std::string(directory)] = above == Fate::Same ? ownFateOf(directory) : above;
}

HostHistory::Fate HostHistory::ownFateOf(std::string_view directory) const {
    const auto now = nodeAt(root_, directory);
    if (!isA(now, FileKind::Directory)) {
        return Fate::Same;
    }
    if (listing_ != nullptr && listing_->covers(directory)) {
        const std::uint64_t then = listing_->find(directory).value_or(0);
        const Fate unlessSame = then == 0 ? Fate::New : Fate::Replaced;
        return then == now->inode ? Fate::Same : unlessSame;
    }
    if (now->touched < since_ || (!directory.empty() && !mayHaveLost(directory))) {
        return Fate::Same;
    }
    if (now->touched != now->modified) { // as a move leaves it
        return Fate::Replaced;
    }
    return directory.empty() ? Fate::Same : Fate::New;
}

std::optional<bool> HostHistory::existed(std::string_view path) const {
    if (listing_ == nullptr) {
        return std::nullopt;
    }
    if (listing_->covers(path)) {
        return listing_->find(path).has_value();
    }
    while (!(path = parentOf(path)).empty()) {
        if (listing_->covers(path)) {
            return listing_->find(path).value_or(0) == 0 ? std::optional(false) : std::nullopt;
        }
    }
    return std::nullopt;
}

bool HostHistory::mayHaveLost(std::string_view path) const {
    std::optional<Node> directory;
    while (!isA(directory, FileKind::Directory) && !path.empty()) {
        path = parentOf(path);
        directory = nodeAt(root_, path);
    }
    return directory && directory->touched >= since_;
}

} // namespace sandboxd::files
