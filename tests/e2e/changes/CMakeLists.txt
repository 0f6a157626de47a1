sandboxd_test(apply_test LABEL e2e)
add_dependencies(apply_test sandboxd sandboxctl)
