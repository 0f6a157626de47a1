sandboxd_test(loop_test LINK daemon_loop)
