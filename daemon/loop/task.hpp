#pragma once

// Asio's awaitable.hpp uses std::exchange without including this.
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <chrono>

namespace boost::asio {
class io_context;
}

namespace sandboxd {

namespace asio = boost::asio;

/// The daemon's one event loop. All state belongs to its thread; only `Workers` runs code elsewhere.
using Loop = asio::io_context;

/// A cancelled task unwinds with boost::system::system_error (operation_aborted), which is not an `Error`:
/// `catch (const Error&)` lets cancellation through.
///
/// GCC 12 destroys a lambda or aggregate temporary inside a `co_await` expression twice, so name it first.
template <typename Result = void>
using Task = asio::awaitable<Result>;

using Clock = std::chrono::steady_clock;

} // namespace sandboxd
