find_package(Catch2 REQUIRED)

if(CMAKE_BUILD_TYPE MATCHES "Rel")
    # Optimizing Catch2's macros takes far longer than it saves. SHELL: keeps CMake from dropping a repeated option.
    add_compile_options(-O0 "SHELL:-U _FORTIFY_SOURCE")
endif()

sandboxd_precompile(tests program Catch2::Catch2)

# sandboxd_add_test(NAME [LABEL unit|e2e|systemd] [TIMEOUT seconds] COMMAND word...): runs as an ordinary user, and
# with the label systemd as one who has a user manager and cgroup v2. That may boot a guest, so have few of those.
function(sandboxd_add_test name)
    cmake_parse_arguments(arg "" "LABEL;TIMEOUT" "COMMAND" ${ARGN})
    if(NOT arg_LABEL)
        set(arg_LABEL unit)
    endif()
    if(NOT arg_TIMEOUT AND arg_LABEL STREQUAL "unit")
        set(arg_TIMEOUT 300)
    elseif(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 900)
    endif()
    set(launcher ${PROJECT_SOURCE_DIR}/scripts/unprivileged ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} --)
    set(cores 1)
    if(arg_LABEL STREQUAL "systemd")
        set(launcher ${PROJECT_SOURCE_DIR}/tests/guest/with-systemd ${PROJECT_BINARY_DIR} ${arg_TIMEOUT})
        math(EXPR arg_TIMEOUT "${arg_TIMEOUT} + 600") # for building the guest's image
        set(cores 2)
    endif()
    add_test(NAME ${name} COMMAND ${launcher} ${arg_COMMAND} WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
    set_tests_properties(${name} PROPERTIES LABELS ${arg_LABEL} TIMEOUT ${arg_TIMEOUT} PROCESSORS ${cores}
                         SKIP_RETURN_CODE 77)
endfunction()

# sandboxd_test(NAME [LABEL label] [TIMEOUT seconds] [LINK lib...]): the current folder's sources as one Catch2 program.
function(sandboxd_test name)
    cmake_parse_arguments(arg "" "LABEL;TIMEOUT" "LINK" ${ARGN})
    sandboxd_folder_sources(sources)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE test_support ${arg_LINK})
    target_precompile_headers(${name} REUSE_FROM precompiled_tests)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    sandboxd_add_test(${name} LABEL ${arg_LABEL} TIMEOUT ${arg_TIMEOUT} COMMAND $<TARGET_FILE:${name}>)
endfunction()

file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM lists ${CMAKE_CURRENT_LIST_FILE})
foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder OUTPUT_VARIABLE relative)
    add_subdirectory(${folder} objects/${relative})
endforeach()
