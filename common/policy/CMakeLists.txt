# A plain library name, so that a static program gets the archive.
sandboxd_library(common_policy PUBLIC common_document PRIVATE common_json ${seccomp_LDFLAGS})
target_include_directories(common_policy SYSTEM PRIVATE ${seccomp_INCLUDE_DIRS})
add_dependencies(common_policy policy_catalog)
