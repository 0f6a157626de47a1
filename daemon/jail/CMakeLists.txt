sandboxd_library(daemon_jail PUBLIC helper_base)
set_target_properties(daemon_jail PROPERTIES SANDBOXD_STATIC ON)
sandboxd_subfolders()
