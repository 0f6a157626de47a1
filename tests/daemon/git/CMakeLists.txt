sandboxd_test(git_test LINK daemon_git)
