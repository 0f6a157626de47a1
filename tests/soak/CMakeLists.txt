set(soak ${CMAKE_CURRENT_SOURCE_DIR}/soak.py ${PROJECT_BINARY_DIR})
sandboxd_add_test(soak_crashes LABEL e2e COMMAND ${soak} crashes --rounds 4)
if(NOT SANDBOXD_SANITIZE) # ASan holds freed memory back, so growth would say nothing
    sandboxd_add_test(soak_load LABEL e2e COMMAND ${soak} load --runs 128 --at-once 16 --services 6)
endif()
