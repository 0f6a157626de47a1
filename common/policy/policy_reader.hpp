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

// Parts that an agent's profile has too.
void readCredentialKeys(Section& keys, Credential& to);
std::map<std::string, std::string> readEnvironment(const Value& value);
std::string readHomePath(const Value& value);
std::map<std::string, std::string> readHomeFiles(const Value& value);
void readLoginFiles(Section& keys, SharedLogin& to);

/// Throws Error.
CredentialUrl parseCredentialUrl(const std::string& text);

/// The rules between keys, for a policy whose keys were each read without fault. Resets what cannot take effect.
void applyPolicyRules(const Value& root, Policy& policy);

} // namespace sandboxd::document
