sandboxd_test(run_test LABEL e2e)
add_dependencies(run_test sandboxd sandboxctl)
