sandboxd_library(daemon_net PUBLIC daemon_loop common_policy PRIVATE OpenSSL::SSL)
sandboxd_helper(sandboxd-connect SOURCES connect_main.cpp)
