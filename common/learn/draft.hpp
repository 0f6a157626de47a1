#pragma once

#include "common/evidence/record.hpp"
#include "common/policy/policy_writer.hpp"

#include <vector>

// Each part narrows or widens its keys of a draft that starts as the base policy, and says why.
namespace sandboxd::learn {

using Runs = std::vector<const evidence::Record*>;

struct Draft {
    Policy policy;
    PolicyComments comments;

    void say(const std::string& key, std::string comment) { comments.emplace(key, std::move(comment)); }
};

void learnNetwork(Draft& draft, const Runs& runs);
void learnLimits(Draft& draft, const Runs& runs);

} // namespace sandboxd::learn
