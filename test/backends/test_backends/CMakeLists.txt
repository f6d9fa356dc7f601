strida_module(test_backends SOURCES allocations.cc opaque_backend.cc USES reference)
