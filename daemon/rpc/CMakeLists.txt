sandboxd_library(daemon_rpc PUBLIC daemon_loop common_json PRIVATE PkgConfig::systemd)
