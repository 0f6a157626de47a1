# Installing writes to the build tree, so the script itself drops to an ordinary user for the rest.
add_test(NAME install_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install-and-uninstall ${PROJECT_BINARY_DIR})
set_tests_properties(install_test PROPERTIES LABELS e2e TIMEOUT 300)
