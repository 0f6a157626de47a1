sandboxd_test(containment_test LABEL e2e)
add_dependencies(containment_test sandboxd sandboxctl)

# These cases need root, which sandboxd_add_test drops.
add_test(NAME containment_root_test COMMAND containment_test "[root]")
set_tests_properties(containment_root_test PROPERTIES LABELS e2e TIMEOUT 300 SKIP_RETURN_CODE 77)
