# Runs at install time, when the prefix is finally known. A package must be staged with DESTDIR (CPACK_SET_DESTDIR).
function(sandboxd_install_units)
    get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    string(REGEX REPLACE "/$" "" prefix "${prefix}")

    # A user manager searches lib/ only under these two. It finds share/ under ~/.local and in XDG_DATA_DIRS.
    if(prefix MATCHES "^/usr(/local)?$")
        set(folder "${prefix}/lib/systemd/user")
    else()
        set(folder "${prefix}/share/systemd/user")
    endif()
    set(source "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    file(INSTALL "${source}/sandboxd.service" "${source}/sandboxd.socket" DESTINATION "${folder}")
    set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)

    string(REPLACE "%" "%%" program "${prefix}/bin/sandboxd")
    if(program MATCHES " ")
        set(program "\"${program}\"")
    endif()
    file(READ "${source}/sandboxd.service" unit)
    string(REPLACE "ExecStart=/usr/bin/sandboxd" "ExecStart=${program}" unit "${unit}")
    file(WRITE "$ENV{DESTDIR}${folder}/sandboxd.service" "${unit}")
endfunction()

sandboxd_install_units()
