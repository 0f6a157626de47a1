sandboxd_data(policy_catalog policies *.yaml)
