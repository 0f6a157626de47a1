#pragma once

#include "common/document/fields.hpp"
#include "common/policy/catalog.hpp"

namespace sandboxd::document {

/// `root` has `extends` resolved. Throws Error with a line for each fault.
LoadedPolicy readPolicy(const Node& root);

/// Lays the command line's changes over `root`. Throws Error for one that is malformed.
void applyChanges(Node& root, const PolicyChanges& changes);

/// Removes what the catalog offers where it would widen or undo what the user's own keys say.
void dropCatalogDefaultsInConflict(Node& root);

Credential readCredential(const Value& value);
RequestRule readRequestRule(const Value& value);

/// The rules between keys, for a policy whose keys were each read without fault. Resets what cannot take effect.
void applyPolicyRules(const Value& root, Policy& policy);

} // namespace sandboxd::document
