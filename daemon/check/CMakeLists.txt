sandboxd_library(daemon_check PUBLIC daemon_run)
sandboxd_subfolders()
