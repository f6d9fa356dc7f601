strida_test(program SOURCES contents_test.cc scalar_test.cc USES geometry)
