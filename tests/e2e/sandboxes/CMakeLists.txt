sandboxd_test(sandboxes_test LABEL e2e)
add_dependencies(sandboxes_test sandboxd sandboxctl)
sandboxd_add_test(sandboxes_guest_test LABEL systemd TIMEOUT 1500 COMMAND $<TARGET_FILE:sandboxes_test> "[kernel]")
