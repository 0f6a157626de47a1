#pragma once

#include "common/policy/policy.hpp"

#include <string>
#include <string_view>
#include <vector>

// Finding and reading policies. These calls block on the disk.
namespace sandboxd {

struct LoadedPolicy {
    Policy policy;
    /// The policy's own file, then those that it extends.
    std::vector<HostPath> files;
    /// Each is "FILE:LINE:COLUMN: what cannot take effect".
    std::vector<std::string> warnings;
    bool operator==(const LoadedPolicy&) const = default;
};

/// What a caller changes in a policy without writing a file.
struct PolicyChanges {
    /// "KEY=VALUE" or "KEY+=VALUE", with a dotted key and a YAML value.
    std::vector<std::string> set;
    /// "HOST[:PORT]"
    std::vector<std::string> allow;
    std::optional<std::string> home;
};

class PolicyCatalog {
public:
    /// Ids are looked up in `directories`, then in the user's policies, then in the installed catalog.
    explicit PolicyCatalog(std::vector<HostPath> directories = {});

    [[nodiscard]] const std::vector<HostPath>& directories() const { return directories_; }
    [[nodiscard]] std::vector<std::string> ids() const;

    // These throw Error with one line for each fault: "FILE:LINE:COLUMN: what is wrong".
    [[nodiscard]] LoadedPolicy loadId(const std::string& id, const PolicyChanges& changes = {}) const;
    [[nodiscard]] LoadedPolicy loadFile(const HostPath& file, const PolicyChanges& changes = {}) const;
    /// What `-p` names: an id if it has the form of one, else a file, relative to `base`.
    [[nodiscard]] LoadedPolicy load(const std::string& idOrFile, const HostPath& base,
                                    const PolicyChanges& changes = {}) const;
    /// A policy that is in no file. A file that it extends is relative to `base`.
    [[nodiscard]] LoadedPolicy loadText(const std::string& text, const HostPath& base,
                                        const PolicyChanges& changes = {}) const;

private:
    std::vector<HostPath> directories_;
};

bool isId(std::string_view text);

/// The whole policy, defaults included, as JSON with sorted keys. Equal policies give equal text.
std::string policyToJsonText(const Policy& policy);
std::string policyToYamlText(const Policy& policy);
/// Reads what either of the two wrote. `name` is for messages.
Policy policyFromText(const std::string& text, const std::string& name);

} // namespace sandboxd
