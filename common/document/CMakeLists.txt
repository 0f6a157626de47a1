# Plain library names, so that a static program gets the archives.
sandboxd_library(common_document PUBLIC common_text PRIVATE common_json ${yaml_LDFLAGS})
target_include_directories(common_document SYSTEM PRIVATE ${yaml_INCLUDE_DIRS})
