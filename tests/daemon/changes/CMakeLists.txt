sandboxd_test(changes_test LINK daemon_changes)
