sandboxd_library(daemon_http PUBLIC daemon_relay PRIVATE OpenSSL::SSL)
