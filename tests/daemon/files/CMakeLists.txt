sandboxd_test(files_test LINK daemon_files)
