strida_test(core SOURCES basics_test.cc cores_test.cc huge_pages_test.cc thread_pool_test.cc USES core)
