sandboxd_library(daemon_jail PUBLIC common_json)

# The same for the static helpers, which cannot hold a sanitizer's runtime.
if(SANDBOXD_SANITIZE)
    sandboxd_library(helper_jail PUBLIC helper_base)
    set_target_properties(helper_jail PROPERTIES SANDBOXD_STATIC ON)
else()
    add_library(helper_jail ALIAS daemon_jail)
endif()
sandboxd_subfolders()
