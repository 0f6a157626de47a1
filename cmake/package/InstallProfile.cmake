# Runs at install time, when the prefix is finally known.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
set(profile "${prefix}/share/sandboxd/apparmor/sandboxd")
configure_file("${CMAKE_CURRENT_LIST_DIR}/apparmor.in" "$ENV{DESTDIR}${profile}" @ONLY)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${profile}")
