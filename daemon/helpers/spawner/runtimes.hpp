#pragma once

#include "daemon/plan/jail_spec.hpp"

// Each runtime turns the spawner's child into the init, with the staged root as its own.
namespace sandboxd::jail {

/// The namespaces that the child must be born in.
int birthNamespaces(Runtime runtime);

[[noreturn]] void execBubblewrap(const JailSpec& spec, int bubblewrap, int init);
/// For the runtimes that are built in.
[[noreturn]] void execInit(const JailSpec& spec, int init);

} // namespace sandboxd::jail
