sandboxd_library(daemon_seccomp PUBLIC daemon_loop PRIVATE PkgConfig::seccomp)
