strida_test(tools SOURCES arguments_test.cc statistics_test.cc USES tools)
