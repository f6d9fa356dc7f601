strida_test(region SOURCES compose_test.cc extent_test.cc view_test.cc USES region)
