sandboxd_subfolders()
sandboxd_program(sandboxctl SOURCES main.cpp LINK client_commands)

# Loading shared libraries would cost more than the rest of a short run. A system that lacks an archive gets them anyway.
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
set(CMAKE_REQUIRED_LIBRARIES ${yaml_LDFLAGS} ${seccomp_LDFLAGS} ${sodium_LDFLAGS})
check_cxx_source_compiles("int main() {}" SANDBOXD_CLIENT_ARCHIVES)

if(SANDBOXD_CLIENT_ARCHIVES AND NOT SANDBOXD_SANITIZE)
    set_target_properties(sandboxctl PROPERTIES SANDBOXD_STATIC ON)
    # Not a link option: CMake's own -pie would follow it, and win.
    target_link_libraries(sandboxctl PRIVATE -static-pie)
    # By name, so that the linker picks the archive for a static program and the shared library for the others.
    set_property(TARGET PkgConfig::sodium PROPERTY INTERFACE_LINK_LIBRARIES ${sodium_LDFLAGS})
endif()
