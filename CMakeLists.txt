cmake_minimum_required(VERSION 3.22)
project(sandboxd VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Runs unread code under a short policy, and proves what was enforced")

option(SANDBOXD_TESTS "Build the tests" ON)
option(SANDBOXD_WERROR "Treat compiler warnings as errors" OFF)
option(SANDBOXD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/PrecompiledHeaders.cmake)

add_subdirectory(agents)
add_subdirectory(policies)
add_subdirectory(schemas)
add_subdirectory(toolchains)
add_subdirectory(common)
add_subdirectory(daemon)
add_subdirectory(client)
add_subdirectory(systemd)
add_subdirectory(cmake/package)
sandboxd_precompile_libraries()

if(SANDBOXD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
