#pragma once

namespace sandboxd {

class Dispatcher;
struct Api;

void bindEgressLog(Dispatcher& dispatcher, Api& api);

} // namespace sandboxd
