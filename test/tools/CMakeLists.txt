strida_test(tools SOURCES statistics_test.cc USES tools)
