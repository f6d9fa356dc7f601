strida_test(runtime
  SOURCES array_test.cc device_test.cc session_test.cc state_test.cc strided_test.cc tensor_array_test.cc
  USES convert cpu runtime test_backends)
