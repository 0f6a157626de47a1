sandboxd_library(daemon_cgroup PUBLIC daemon_loop PRIVATE PkgConfig::sdbus)
string(REGEX MATCH "^[0-9]+" sdbus_major "${sdbus_VERSION}")
target_compile_definitions(daemon_cgroup PRIVATE SANDBOXD_SDBUS_MAJOR=${sdbus_major})
