sandboxd_test(evidence_commands_test LABEL e2e LINK daemon_evidence daemon_rpc)
target_sources(evidence_commands_test PRIVATE ${PROJECT_SOURCE_DIR}/daemon/api/evidence_methods.cpp)
add_dependencies(evidence_commands_test sandboxctl)
