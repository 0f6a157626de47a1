sandboxd_test(seccomp_test LINK daemon_seccomp)
