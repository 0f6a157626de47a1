sandboxd_test(readme_test LABEL e2e LINK test_servers)
add_dependencies(readme_test sandboxd sandboxctl)
