strida_test(plan SOURCES planner_test.cc USES geometry plan test_backends)
