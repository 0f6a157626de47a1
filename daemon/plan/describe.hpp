#pragma once

#include "daemon/plan/plan.hpp"

// A plan in the words of `plan`, `service up` and the evidence.
namespace sandboxd {

rpc::PlanResult describePlan(const Job& job, const Plan& plan);

/// Fills in all of a record that is known before the start.
void recordPlan(const Job& job, const Plan& plan, evidence::Record& record);

/// What the workload is given beyond the system's programs, a line each.
std::vector<std::string> describeGrants(const Job& job, const Plan& plan);

} // namespace sandboxd
