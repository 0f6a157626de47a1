sandboxd_library(daemon_check PUBLIC daemon_sandbox)
sandboxd_subfolders()
