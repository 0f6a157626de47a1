#pragma once

#include "daemon/egress/egress.hpp"
#include "daemon/egress/refusal.hpp"
#include "daemon/relay/relay.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace sandboxd::net {

/// One entry of `networkEvents` in the making. It is reported when this goes, so once, however the attempt ends.
class Attempt {
public:
    Attempt(std::weak_ptr<Egress::Observer> observer, evidence::EgressKind kind);
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt();

    /// `target` may be anything that a workload wrote.
    void aimAt(std::string_view target);
    void setKind(evidence::EgressKind kind) { event_.kind = kind; }
    /// For a request that is held against `network.rules`. Only one that is refused keeps its path.
    void noteRequest(std::string_view method, std::string_view path);
    void noteRule(std::string rule);
    /// For a connection whose requests each get an entry.
    void discard() { observer_.reset(); }
    void allow(std::string reason);
    void fail(const Refusal& refusal);

    [[nodiscard]] const evidence::NetworkEvent& event() const { return event_; }
    Traffic& traffic() { return traffic_; }

private:
    std::weak_ptr<Egress::Observer> observer_;
    evidence::NetworkEvent event_;
    std::string allowWith_;
    Traffic traffic_;
};

} // namespace sandboxd::net
