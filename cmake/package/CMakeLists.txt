install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/sandboxd RENAME copyright)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/sandboxd)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/sandboxd
        PATTERN __pycache__ EXCLUDE)
# The manual links to these.
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/sandboxd)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/doc/sandboxd)
foreach(folder IN ITEMS agents policies schemas toolchains)
    file(CREATE_LINK ../../sandboxd/${folder} ${PROJECT_BINARY_DIR}/share/doc/sandboxd/${folder} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/share/doc/sandboxd/${folder} DESTINATION share/doc/sandboxd)
endforeach()
# As a source tree for pip, since each Python and each virtual environment has a place of its own for it.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/python DESTINATION share/sandboxd PATTERN __pycache__ EXCLUDE)

add_custom_target(uninstall COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/Uninstall.cmake
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} VERBATIM)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sandboxd developers")
set(CPACK_PACKAGE_DESCRIPTION "sandboxd runs a command or a service in a sandbox, with no root and no images.
It keeps a signed record of what was enforced, and of what was denied.")
# The units name the prefix, so the files are staged below it.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bubblewrap (>= 0.6)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "dbus-user-session, ca-certificates, git")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
include(CPack)
