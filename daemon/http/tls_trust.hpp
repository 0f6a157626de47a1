#pragma once

#include "daemon/loop/workers.hpp"

#include <memory>

struct ssl_ctx_st;

namespace sandboxd::net {

/// The authorities that the daemon trusts: the system's, or SSL_CERT_FILE and SSL_CERT_DIR. They take megabytes and
/// tens of milliseconds, so they are read on first use, and off the loop.
class TlsTrust {
public:
    Task<ssl_ctx_st*> context();

private:
    std::shared_ptr<ssl_ctx_st> context_;
    std::shared_ptr<ssl_ctx_st> readersContext_;
    std::unique_ptr<Workers> reader_;
};

} // namespace sandboxd::net
