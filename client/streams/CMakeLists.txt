sandboxd_library(client_streams PUBLIC client_connection client_output PRIVATE Threads::Threads)
