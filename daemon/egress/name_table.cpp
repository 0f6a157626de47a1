#include "daemon/egress/name_table.hpp"

namespace sandboxd::net {

std::uint32_t NameTable::unusedAddress() {
    do {
        latest_ = latest_ == lastAddress ? firstAddress : latest_ + 1;
    } while (names_.contains(latest_));
    return latest_;
}

std::uint32_t NameTable::addressFor(const std::string& name, bool lasting) {
    const auto [found, isNew] = entries_.try_emplace(name);
    Entry& entry = found->second;
    if (isNew) {
        entry.address = unusedAddress();
        names_.emplace(entry.address, name);
        if (!lasting) {
            entry.passing = passing_.insert(passing_.end(), entry.address);
        }
    } else if (entry.passing) {
        passing_.splice(passing_.end(), passing_, *entry.passing);
    }
    if (passing_.size() > maxPassingNames) {
        entries_.erase(names_.extract(passing_.front()).mapped());
        passing_.pop_front();
    }
    return entry.address;
}

std::optional<std::string> NameTable::nameAt(std::uint32_t address) const {
    const auto found = names_.find(address);
    return found == names_.end() ? std::nullopt : std::optional(found->second);
}

} // namespace sandboxd::net
