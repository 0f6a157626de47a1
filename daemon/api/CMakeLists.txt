sandboxd_library(daemon_api PUBLIC common_learn daemon_service daemon_named daemon_transfer daemon_check daemon_rpc)
sandboxd_program(sandboxd SOURCES main.cpp LINK daemon_api CLI11::CLI11)
add_dependencies(sandboxd sandboxd-spawner sandboxd-init sandboxd-connect sandboxd-probe policy_catalog toolchain_catalog
                 agent_catalog)
