find_package(ZLIB REQUIRED)
sandboxd_library(daemon_changes PUBLIC daemon_workspace daemon_git PRIVATE OpenSSL::Crypto ZLIB::ZLIB)
