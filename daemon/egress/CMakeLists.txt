sandboxd_library(daemon_egress PUBLIC daemon_http common_policy PRIVATE resolv)
sandboxd_helper(sandboxd-connect SOURCES connect_main.cpp)
