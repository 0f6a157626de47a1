#pragma once

#include "common/sys/path.hpp"

namespace sandboxd {

class Dispatcher;
class Workers;

void bindHomeMethods(Dispatcher& dispatcher, const HostPath& stateDirectory, Workers& workers);

} // namespace sandboxd
