sandboxd_test(launch_test LINK daemon_host)
add_dependencies(launch_test sandboxd-spawner sandboxd-init)
