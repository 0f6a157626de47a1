set(pages ${PROJECT_BINARY_DIR}/share/man)
file(MAKE_DIRECTORY ${pages}/man1)
configure_file(sandboxd-agent.5 ${pages}/man5/sandboxd-agent.5 COPYONLY)
configure_file(sandboxd-policy.5 ${pages}/man5/sandboxd-policy.5 COPYONLY)
configure_file(sandboxd.8 ${pages}/man8/sandboxd.8 COPYONLY)

add_executable(sandboxctl_manual main.cpp)
target_link_libraries(sandboxctl_manual PRIVATE client_commands)
add_custom_command(OUTPUT ${pages}/man1/sandboxctl.1
                   COMMAND sandboxctl_manual ${CMAKE_CURRENT_SOURCE_DIR}/sandboxctl.1.in ${pages}/man1/sandboxctl.1
                   DEPENDS sandboxctl_manual sandboxctl.1.in)
add_custom_target(man_pages ALL DEPENDS ${pages}/man1/sandboxctl.1)

install(DIRECTORY ${pages} DESTINATION share)
