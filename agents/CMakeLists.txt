sandboxd_data(agent_catalog agents *.yaml)
