# Outside libraries, as the targets strida_NAME. Each is the system's if it has one, and otherwise a pinned release.

include(${CMAKE_CURRENT_LIST_DIR}/fetch.cmake)
find_package(Threads REQUIRED)

# strida_headers_of(NAME HEADER file [SYSTEM_FOLDER folder] [RELEASE_FOLDER folder] <arguments of strida_fetch>)
# makes the target strida_NAME for a library of which only the headers are used.
function(strida_headers_of name)
  cmake_parse_arguments(ARG "" "HEADER;SYSTEM_FOLDER;RELEASE_FOLDER" "" ${ARGN})
  find_path(folder ${ARG_HEADER} PATH_SUFFIXES ${ARG_SYSTEM_FOLDER} NO_CACHE)
  if(NOT folder)
    strida_fetch(${name} ${ARG_UNPARSED_ARGUMENTS})
    set(folder ${STRIDA_FETCHED}/${name}/${ARG_RELEASE_FOLDER})
  endif()
  add_library(strida_${name} INTERFACE)
  target_include_directories(strida_${name} SYSTEM INTERFACE ${folder})
endfunction()

strida_headers_of(fmt HEADER fmt/format.h RELEASE_FOLDER include APT libfmt-dev
  ARCHIVE fmtlib/fmt/archive/9.1.0.tar.gz
  SHA256 5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2)
target_compile_definitions(strida_fmt INTERFACE FMT_HEADER_ONLY)

strida_headers_of(highway HEADER hwy/highway.h APT libhwy-dev
  ARCHIVE google/highway/archive/1.0.3.tar.gz
  SHA256 566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e)

# Generated code needs the headers of the flatc that wrote it, so the two are found or fetched together.
find_program(STRIDA_FLATC flatc)
find_path(flatbuffers_folder flatbuffers/flatbuffers.h NO_CACHE)
if(NOT STRIDA_FLATC OR NOT flatbuffers_folder)
  strida_fetch(flatbuffers APT libflatbuffers-dev flatbuffers-compiler
    ARCHIVE google/flatbuffers/archive/v2.0.8.tar.gz
    SHA256 f97965a727d26386afaefff950badef2db3ab6af9afe23ed6d94bfb65f95f37e)
  set(flatbuffers_folder ${STRIDA_FETCHED}/flatbuffers/include)
  set(STRIDA_FLATC ${STRIDA_FETCHED}/flatc/flatc)
endif()
add_library(strida_flatbuffers INTERFACE)
target_include_directories(strida_flatbuffers SYSTEM INTERFACE ${flatbuffers_folder})

if(STRIDA_CONVERTER)
  strida_headers_of(protozero HEADER protozero/pbf_reader.hpp RELEASE_FOLDER include APT libprotozero-dev
    ARCHIVE mapbox/protozero/archive/v1.7.1.tar.gz
    SHA256 27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99)
endif()

if(STRIDA_CONVERTER OR STRIDA_BENCH)
  strida_headers_of(cli11 HEADER CLI/CLI.hpp RELEASE_FOLDER include APT libcli11-dev
    ARCHIVE CLIUtils/CLI11/archive/v2.1.2.tar.gz
    SHA256 26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb)

  strida_headers_of(json HEADER nlohmann/json.hpp RELEASE_FOLDER include APT nlohmann-json3-dev
    ARCHIVE nlohmann/json/archive/v3.11.2.tar.gz
    SHA256 d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273)

  strida_headers_of(stb HEADER stb_image_resize.h SYSTEM_FOLDER stb APT libstb-dev
    ARCHIVE nothings/stb/archive/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55.tar.gz
    SHA256 c47cf5abe21e1d620afccd159c23fe71dfa86eb270015a7646a4f79e9bfd5503)

  # minizip and zlib are linked statically, so that the command needs only the C and C++ runtimes.
  find_path(minizip_folder unzip.h PATH_SUFFIXES minizip NO_CACHE)
  find_library(minizip_archive libminizip.a NO_CACHE)
  find_library(zlib_archive libz.a NO_CACHE)
  if(minizip_folder AND minizip_archive AND zlib_archive)
    add_library(strida_zip INTERFACE)
    target_include_directories(strida_zip SYSTEM INTERFACE ${minizip_folder})
    target_link_libraries(strida_zip INTERFACE ${minizip_archive} ${zlib_archive})
  else()
    strida_fetch(zlib APT libminizip-dev zlib1g-dev
      ARCHIVE madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
      SHA256 9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23)
    set(zlib ${STRIDA_FETCHED}/zlib)
    set(sources adler32 crc32 deflate inffast inflate inftrees trees zutil
      contrib/minizip/ioapi contrib/minizip/unzip contrib/minizip/zip)
    list(TRANSFORM sources REPLACE "(.+)" "${zlib}/\\1.c")
    add_library(strida_zip STATIC EXCLUDE_FROM_ALL ${sources})
    target_compile_options(strida_zip PRIVATE -w)
    target_include_directories(strida_zip SYSTEM PUBLIC ${zlib} ${zlib}/contrib/minizip)
  endif()
endif()

if(BUILD_TESTING)
  find_package(GTest CONFIG QUIET)
  if(NOT TARGET GTest::gmock)
    strida_fetch(googletest APT libgtest-dev libgmock-dev
      ARCHIVE google/googletest/archive/release-1.12.1.tar.gz
      SHA256 81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2)
  endif()
endif()

strida_stop_if_missing()

# A project of its own, so that a cross build makes it for the host.
if(STRIDA_FLATC STREQUAL ${STRIDA_FETCHED}/flatc/flatc AND NOT EXISTS ${STRIDA_FLATC})
  message(STATUS "Building flatc")
  execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_QUIET
    COMMAND ${CMAKE_COMMAND} -S ${STRIDA_FETCHED}/flatbuffers -B ${STRIDA_FETCHED}/flatc -G ${CMAKE_GENERATOR}
            -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_CXX_FLAGS=-w -DCMAKE_POLICY_VERSION_MINIMUM=3.5
            -DFLATBUFFERS_BUILD_TESTS=OFF)
  execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_QUIET
    COMMAND ${CMAKE_COMMAND} --build ${STRIDA_FETCHED}/flatc --target flatc)
endif()

if(BUILD_TESTING AND NOT TARGET GTest::gmock)
  add_subdirectory(${STRIDA_FETCHED}/googletest ${STRIDA_FETCHED}/googletest-build EXCLUDE_FROM_ALL)
endif()
