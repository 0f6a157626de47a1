set(soak ${CMAKE_CURRENT_SOURCE_DIR}/soak.py ${PROJECT_BINARY_DIR})
sandboxd_add_test(soak_crashes LABEL e2e COMMAND ${soak} crashes --rounds 4)
if(SANDBOXD_SANITIZE)
    set(slack --slack-kib 1048576) # ASan holds freed memory back, and finds leaks by itself
endif()
sandboxd_add_test(soak_load LABEL e2e COMMAND ${soak} load --runs 128 --at-once 16 --services 6 ${slack})
