sandboxd_library(client_batch PUBLIC client_streams common_evidence PRIVATE Threads::Threads)
