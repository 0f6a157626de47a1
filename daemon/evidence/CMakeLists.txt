sandboxd_library(daemon_evidence PUBLIC common_evidence PRIVATE daemon_loop SQLite::SQLite3)
