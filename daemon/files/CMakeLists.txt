find_package(ZLIB REQUIRED)
sandboxd_library(daemon_files PUBLIC common_evidence PRIVATE OpenSSL::Crypto ZLIB::ZLIB)
