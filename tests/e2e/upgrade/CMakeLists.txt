sandboxd_test(upgrade_test LABEL e2e)
add_dependencies(upgrade_test sandboxd sandboxctl)
