# The build tree has the layout of an installed one, so the programs find each other the same way in both.

# These compile a library's own code, which must see its headers first, so they join no unity file and
# take no precompiled header.
set(sandboxd_standalone_sources common/sys/fmt_library.cpp daemon/loop/asio.cpp tests/support/catch.cpp)
list(TRANSFORM sandboxd_standalone_sources PREPEND ${PROJECT_SOURCE_DIR}/)

function(sandboxd_folder_sources out)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
    set_source_files_properties(${sandboxd_standalone_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                SKIP_PRECOMPILE_HEADERS ON)
    set(${out} ${sources} PARENT_SCOPE)
endfunction()

# sandboxd_library(NAME [PUBLIC lib...] [PRIVATE lib...]): the current folder's sources, but for *main.cpp.
function(sandboxd_library name)
    cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
    sandboxd_folder_sources(sources)
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
    set_property(GLOBAL APPEND PROPERTY SANDBOXD_LIBRARIES ${name})
endfunction()

# sandboxd_program(NAME SOURCES file... LINK lib...): a command in bin/.
function(sandboxd_program name)
    cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE ${arg_LINK})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    install(TARGETS ${name} DESTINATION bin)
endfunction()

# sandboxd_helper(NAME SOURCES file...): a static program in libexec/, which runs under any root.
# It may use common/sys, common/text and common/json.
function(sandboxd_helper name)
    cmake_parse_arguments(arg "" "" "SOURCES" ${ARGN})
    add_executable(${name} ${arg_SOURCES})
    # Not a link option: CMake's own -pie would follow it, and win.
    target_link_libraries(${name} PRIVATE helper_base -static-pie)
    set_target_properties(${name} PROPERTIES SANDBOXD_STATIC ON
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/sandboxd)
    install(TARGETS ${name} DESTINATION libexec/sandboxd)
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(sandboxd_subfolders)
    file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(list IN LISTS lists)
        cmake_path(GET list PARENT_PATH folder)
        add_subdirectory(${folder})
    endforeach()
endfunction()

# sandboxd_data(NAME FOLDER PATTERN): the current folder's matching files, in share/sandboxd/FOLDER.
function(sandboxd_data name folder pattern)
    file(GLOB files CONFIGURE_DEPENDS ${pattern})
    set(copies)
    foreach(file IN LISTS files)
        cmake_path(GET file FILENAME leaf)
        set(copy ${PROJECT_BINARY_DIR}/share/sandboxd/${folder}/${leaf})
        add_custom_command(OUTPUT ${copy} DEPENDS ${file} COMMAND ${CMAKE_COMMAND} -E copy ${file} ${copy} VERBATIM)
        list(APPEND copies ${copy})
    endforeach()
    add_custom_target(${name} ALL DEPENDS ${copies})
    install(FILES ${files} DESTINATION share/sandboxd/${folder})
endfunction()
