sandboxd_library(daemon_helpers PUBLIC common_json)

# The same for the static helpers, which cannot hold a sanitizer's runtime.
if(SANDBOXD_SANITIZE)
    sandboxd_library(helper_channel PUBLIC helper_base)
    set_target_properties(helper_channel PROPERTIES SANDBOXD_STATIC ON)
else()
    add_library(helper_channel ALIAS daemon_helpers)
endif()
sandboxd_subfolders()
