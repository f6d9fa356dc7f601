strida_test(core SOURCES basics_test.cc USES core)
