sandboxd_test(host_test LINK daemon_host)
