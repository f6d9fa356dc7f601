set(models ${PROJECT_BINARY_DIR}/test/bindings)

# It counts the process's own memory, which a sanitizer or an emulator would hide.
if(NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES fsanitize AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(memory_test memory_test.cc)
  target_link_libraries(memory_test PRIVATE strida_shared GTest::gmock GTest::gtest_main)
  # Otherwise the allocator keeps some freed blocks, which count as used.
  gtest_discover_tests(memory_test DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
  target_compile_definitions(memory_test PRIVATE MODELS="${models}/")
  add_dependencies(memory_test test_models)
endif()

# Built here too, so that the compiler's warnings and clang-tidy see them.
add_library(sdk_examples OBJECT ${PROJECT_SOURCE_DIR}/examples/sdk/read_digits.c ${PROJECT_SOURCE_DIR}/examples/sdk/read_digits.cc)
target_link_libraries(sdk_examples PRIVATE strida_headers)

if(TARGET strida_java)
  find_package(Java REQUIRED COMPONENTS Development)
  include(UseJava)
  find_jar(STRIDA_JUNIT junit4)
  find_jar(STRIDA_HAMCREST NAMES hamcrest hamcrest-core)
  if(NOT STRIDA_JUNIT OR NOT STRIDA_HAMCREST)
    message(FATAL_ERROR "The tests of the Java API need JUnit 4. On Debian or Ubuntu, run\n  sudo apt-get install junit4\n"
      "or set -DSTRIDA_JAVA=OFF or -DBUILD_TESTING=OFF")
  endif()
  set(CMAKE_JAVA_COMPILE_FLAGS -Xlint:all,-try,-path -Werror)
  add_jar(java_tests java/Fixtures.java java/FrameTest.java java/SessionTest.java INCLUDE_JARS strida_java ${STRIDA_JUNIT})
  set(gpus $<$<BOOL:${STRIDA_OPENCL}>:OPENCL>,$<$<BOOL:${STRIDA_VULKAN}>:VULKAN>)
  foreach(test FrameTest SessionTest)
    add_test(NAME Java.${test} COMMAND ${Java_JAVA_EXECUTABLE} -Xcheck:jni -Djava.library.path=${PROJECT_BINARY_DIR}
      -cp ${PROJECT_BINARY_DIR}/strida.jar:${CMAKE_CURRENT_BINARY_DIR}/java_tests.jar:${STRIDA_JUNIT}:${STRIDA_HAMCREST}
      -Dmodels=${models} -Dgpus=${gpus} org.junit.runner.JUnitCore ${test})
    set_tests_properties(Java.${test} PROPERTIES FAIL_REGULAR_EXPRESSION "in native method|JNI local refs")
  endforeach()
endif()
