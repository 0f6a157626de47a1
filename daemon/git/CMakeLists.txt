sandboxd_library(daemon_git PUBLIC daemon_tree)
