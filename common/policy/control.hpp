#pragma once

#include "common/text/enum_names.hpp"

namespace sandboxd {

BOOST_DEFINE_ENUM_CLASS(Control, Filesystem, Network, Processes, Memory, Cpu, Timeout, Capabilities, Syscalls, Devices,
                        Environment, Output)

BOOST_DEFINE_ENUM_CLASS(Enforcement, Strict, BestEffort)
BOOST_DEFINE_ENUM_CLASS(Runtime, Native, Bwrap, Unshare)
BOOST_DEFINE_ENUM_CLASS(MountMode, ReadOnly, Overlay, Writable)

} // namespace sandboxd
