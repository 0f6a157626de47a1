sandboxd_library(common_sys PUBLIC fmt_headers Boost::headers)
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS SANDBOXD_VERSION="${PROJECT_VERSION}")
