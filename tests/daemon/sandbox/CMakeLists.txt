sandboxd_test(sandbox_test LINK daemon_run)
add_dependencies(sandbox_test sandboxd-spawner sandboxd-init policy_catalog)
