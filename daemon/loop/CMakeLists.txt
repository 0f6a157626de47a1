sandboxd_library(daemon_loop PUBLIC common_text Threads::Threads PRIVATE spdlog::spdlog)
# spdlog's definitions differ from those of the precompiled headers.
set_target_properties(daemon_loop PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
