strida_test(program SOURCES affine_test.cc contents_test.cc scalar_test.cc USES geometry)
