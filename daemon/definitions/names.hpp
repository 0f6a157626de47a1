#pragma once

#include "common/sys/error.hpp"

#include <map>
#include <string>

namespace sandboxd {

/// Sandboxes and services share one set of names, so that `exec NAME` has one meaning.
class SandboxNames {
public:
    enum class Holder : std::uint8_t { Sandbox, Service };

    /// Throws Error if the other kind has it.
    void requireFree(const std::string& name, Holder asker) const {
        if (const auto found = holders_.find(name); found != holders_.end() && found->second != asker) {
            throw found->second == Holder::Service
                ? Error("\"" + name + "\" is the name of a service", "choose another name")
                : Error("\"" + name + "\" is the name of a sandbox",
                        "choose another id, or run: sandboxctl rm " + name);
        }
    }

    void claim(const std::string& name, Holder asker) {
        requireFree(name, asker);
        holders_.emplace(name, asker);
    }

    void release(const std::string& name) { holders_.erase(name); }

private:
    std::map<std::string, Holder> holders_;
};

} // namespace sandboxd
