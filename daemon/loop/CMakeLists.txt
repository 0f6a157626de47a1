sandboxd_library(daemon_loop PUBLIC common_text Threads::Threads PRIVATE spdlog::spdlog)
