sandboxd_test(readme_test LABEL e2e)
add_dependencies(readme_test sandboxd sandboxctl)
