sandboxd_library(daemon_git PUBLIC daemon_tree PRIVATE common_json)
add_subdirectory(helper)
add_dependencies(daemon_git sandboxd-git)
