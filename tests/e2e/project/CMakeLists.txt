sandboxd_test(project_test LABEL e2e)
add_dependencies(project_test sandboxd sandboxctl)
sandboxd_add_test(project_guest_test LABEL systemd TIMEOUT 1500 COMMAND $<TARGET_FILE:project_test> "[kernel]")
