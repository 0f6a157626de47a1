sandboxd_test(streams_test LABEL e2e)
add_dependencies(streams_test sandboxd sandboxctl)
