sandboxd_library(test_support PUBLIC common_json Catch2::Catch2)
set_source_files_properties(files.cpp PROPERTIES COMPILE_DEFINITIONS SANDBOXD_SOURCE="${PROJECT_SOURCE_DIR}")
