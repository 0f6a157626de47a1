sandboxd_test(batch_test LABEL e2e)
add_dependencies(batch_test sandboxd sandboxctl)
