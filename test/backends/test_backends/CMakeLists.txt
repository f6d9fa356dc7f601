strida_module(test_backends SOURCES opaque_backend.cc USES reference)
