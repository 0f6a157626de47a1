#pragma once

#include "common/document/document.hpp"
#include "common/sys/path.hpp"

#include <optional>
#include <string>

// Documents on the disk. Only regular files are read, so nothing waits on a FIFO or a device.
namespace sandboxd::document {

/// STEM.yaml, STEM.yml or STEM.json. Throws if `directory` holds more than one of them.
std::optional<HostPath> findFile(const HostPath& directory, const std::string& stem);
bool hasDocumentExtension(const HostPath& file);

/// As `findFile`, but in any letter case if none is in lower case: a manifest may come from a system that ignores case.
std::optional<HostPath> findManifest(const HostPath& directory, const std::string& stem);
bool isManifestName(const HostPath& file, const std::string& stem);

std::string readTrustedFile(const HostPath& file);
/// Remembers the newest results, since every run loads a policy. The file is still read each time.
Node parseTrustedFile(const HostPath& file);
/// Refuses a link that leads out of the file's directory.
std::string readUntrustedFile(const HostPath& file);

} // namespace sandboxd::document
