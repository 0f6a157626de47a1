sandboxd_test(agent_test LABEL e2e LINK client_agent test_servers)
add_dependencies(agent_test sandboxd sandboxctl)
