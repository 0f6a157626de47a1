sandboxd_test(cgroup_test LABEL systemd LINK daemon_cgroup)
