# Plain library names, so that a static program gets the archives.
sandboxd_library(common_policy PUBLIC common_text PRIVATE common_json ${yaml_LDFLAGS} ${seccomp_LDFLAGS})
target_include_directories(common_policy SYSTEM PRIVATE ${yaml_INCLUDE_DIRS} ${seccomp_INCLUDE_DIRS})
add_dependencies(common_policy policy_catalog)
