#pragma once

#include "common/rpc/method.hpp"
#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace sandboxd {

/// Defined in dispatcher.hpp. notifications.cpp instantiates it for the API's notifications, so that their senders
/// compile no JSON.
template <typename Params>
std::string notificationText(std::string_view method, const Params& params);

/// The client of one call, valid until its handler ends. A handler is not cancelled when the client goes: one that
/// should end then watches `gone()`.
class Caller {
public:
    Caller() = default;
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    virtual ~Caller() = default;

    /// Waits while the client is behind with reading. False if it is gone. `descriptors` travel with this very line.
    template <typename Params>
    Task<bool> notify(const rpc::Notification<Params>& notification, const Params& params,
                      std::vector<Fd> descriptors = {}) {
        return sendNotification(notificationText(notification.name, params), std::move(descriptors));
    }

    /// Ends when the client has hung up for good, or the server is stopping. Half-closing is not going.
    virtual Task<> gone() = 0;
    [[nodiscard]] virtual bool isGone() const = 0;

    /// `notify`, for a text that another thread has encoded.
    virtual Task<bool> sendNotification(std::string text, std::vector<Fd> descriptors) = 0;
};

} // namespace sandboxd
