sandboxd_test(containment_test LABEL e2e)
add_dependencies(containment_test sandboxd sandboxctl)
