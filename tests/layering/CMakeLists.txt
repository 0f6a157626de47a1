sandboxd_add_test(layering_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_layering.py)
