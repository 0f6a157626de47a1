sandboxd_test(policy_test LINK common_policy common_json)
