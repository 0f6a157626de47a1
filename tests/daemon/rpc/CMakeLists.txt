sandboxd_test(rpc_test LINK daemon_rpc)
