sandboxd_test(guards_test LABEL e2e)
add_dependencies(guards_test sandboxd sandboxctl)
