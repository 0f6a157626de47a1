#pragma once

#include "common/document/fields.hpp"
#include "common/policy/catalog.hpp"

namespace sandboxd::document {

/// `root` has `extends` resolved. Throws Error with a line for each fault.
LoadedPolicy readPolicy(const Node& root);

Credential readCredential(const Value& value);

/// The rules between keys, for a policy whose keys were each read without fault. Resets what cannot take effect.
void applyPolicyRules(const Value& root, Policy& policy);

} // namespace sandboxd::document
