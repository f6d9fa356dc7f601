# A project of its own, which needs only an installed Strida: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(read_digits C CXX)

find_package(strida REQUIRED)

add_executable(read_digits_c read_digits.c)
target_link_libraries(read_digits_c PRIVATE strida::static)

add_executable(read_digits_cpp read_digits.cc)
target_compile_features(read_digits_cpp PRIVATE cxx_std_20)
target_link_libraries(read_digits_cpp PRIVATE strida::strida)
