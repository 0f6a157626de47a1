sandboxd_test(plan_test LINK daemon_plan)
