sandboxd_test(systemd_test LABEL systemd TIMEOUT 1500 LINK daemon_relay)
add_dependencies(systemd_test sandboxd sandboxctl)
