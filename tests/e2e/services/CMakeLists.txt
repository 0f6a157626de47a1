sandboxd_test(services_test LABEL e2e)
add_dependencies(services_test sandboxd sandboxctl)
