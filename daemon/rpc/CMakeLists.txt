sandboxd_library(daemon_rpc PUBLIC daemon_loop common_rpc PRIVATE PkgConfig::systemd)
