sandboxd_test(scripts_test)
