strida_test(lazy SOURCES strides_test.cc USES lazy)
