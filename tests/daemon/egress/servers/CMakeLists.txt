sandboxd_library(test_servers PUBLIC test_support OpenSSL::SSL Threads::Threads)
