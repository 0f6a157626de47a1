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

std::string readTrustedFile(const HostPath& file);
/// Remembers the newest results, since every run loads a policy. The file is still read each time.
Node parseTrustedFile(const HostPath& file);
/// Refuses a link that leads out of the file's directory.
std::string readUntrustedFile(const HostPath& file);

} // namespace sandboxd::document
