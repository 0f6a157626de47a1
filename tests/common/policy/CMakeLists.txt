sandboxd_test(policy_test LINK common_learn)
