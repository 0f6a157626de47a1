foreach(area IN ITEMS mcp library library_install)
    sandboxd_add_test(${area}_test LABEL e2e COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/user.py ${PROJECT_BINARY_DIR} test_${area})
endforeach()
