sandboxd_test(project_test LABEL e2e)
add_dependencies(project_test sandboxd sandboxctl)
