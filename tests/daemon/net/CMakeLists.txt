sandboxd_test(net_test LINK daemon_net test_servers)
