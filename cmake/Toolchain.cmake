set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Most of a file's compile time goes to library headers, so each folder is compiled as one file. The build type Dev,
# for quick rebuilds, compiles file by file and does not optimize.
if(NOT DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_BUILD_TYPE STREQUAL "Dev")
    set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_UNITY_BUILD)
    # The same objects from any checkout, for ccache.
    add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
    # GCC takes an included .cpp for a header, and objects to its anonymous namespace.
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(CheckPIESupported)
check_pie_supported()

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wimplicit-fallthrough -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 raises these falsely inside std::string, std::optional and Asio's coroutine frames.
    add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-mismatched-new-delete)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-mismatched-new-delete)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang faults the std::stable_sort of libstdc++ 12, and the -pie that CMake adds beside -static-pie.
    add_compile_options(-Wno-deprecated-declarations)
    add_link_options(-Wno-unused-command-line-argument)
endif()
if(SANDBOXD_WERROR)
    add_compile_options(-Werror)
endif()

add_compile_options(-fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_compile_options(-fcf-protection)
endif()
if(CMAKE_BUILD_TYPE MATCHES "Rel" AND NOT SANDBOXD_SANITIZE)
    add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3)
endif()
add_link_options(LINKER:-z,relro LINKER:-z,now LINKER:-z,noexecstack LINKER:--gc-sections LINKER:--as-needed)

if(SANDBOXD_SANITIZE)
    # A static program cannot hold a sanitizer's runtime, so targets marked SANDBOXD_STATIC go without.
    set(sanitizers "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:SANDBOXD_STATIC>>>:-fsanitize=address,undefined>")
    # The vptr check needs a spare descriptor, and so faults a daemon that a test has left with none.
    add_compile_options(${sanitizers} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(${sanitizers})
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
        set(SANDBOXD_FUZZ ON)
        add_compile_options("$<$<BOOL:$<TARGET_PROPERTY:SANDBOXD_FUZZED>>:-fsanitize=fuzzer-no-link>")
    endif()
endif()
