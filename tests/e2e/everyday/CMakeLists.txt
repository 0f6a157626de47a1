sandboxd_test(everyday_test LABEL e2e)
add_dependencies(everyday_test sandboxd sandboxctl)
