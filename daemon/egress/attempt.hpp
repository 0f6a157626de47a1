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
