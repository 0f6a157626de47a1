sandboxd_library(common_evidence PUBLIC common_json PkgConfig::sodium Threads::Threads)
