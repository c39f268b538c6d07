cmake_minimum_required(VERSION 3.25)
project(kerntap VERSION 0.1.0 LANGUAGES C CXX ASM
  DESCRIPTION "Shows every compute kernel that a program runs, on CUDA, OpenCL and the CPU")

option(KERNTAP_COMMAND "Build the command and its taps, and not only the libraries" ${PROJECT_IS_TOP_LEVEL})
option(KERNTAP_CUDA "Build the CUDA tap, if the toolkit's headers are found" ON)
option(KERNTAP_OPENCL "Build the OpenCL tap, if the headers are found" ON)
option(KERNTAP_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(KERNTAP_TESTS "Build the tests and benchmarks" OFF)
option(KERNTAP_FUZZ "Link the fuzz targets to libFuzzer, which needs Clang" OFF)
option(KERNTAP_BATCHES "Compile the files of a folder together, which makes a whole build faster" ON)
option(KERNTAP_CCACHE "Compile through ccache, if it is installed" OFF)
set(KERNTAP_SANITIZE "" CACHE STRING "What to give to -fsanitize for all code")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Designated initializers leave members out on purpose.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wconversion;-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees overlapping copies inside std::string's operator+.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>")
endif()

if(KERNTAP_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${KERNTAP_SANITIZE};-fno-sanitize-recover=all;-g1;-O1>")
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${KERNTAP_SANITIZE})
endif()

find_program(KERNTAP_CCACHE_PROGRAM ccache)
if(KERNTAP_CCACHE AND KERNTAP_CCACHE_PROGRAM)
  # These settings let it cache files that use a precompiled header, and share them among checkouts.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
    "CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime"
    "${KERNTAP_CCACHE_PROGRAM}")
endif()

include(GNUInstallDirs)
include(cmake/Layout.cmake)
include(cmake/Vendors.cmake)

add_subdirectory(src)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()
if(KERNTAP_TESTS AND NOT KERNTAP_SANITIZE)
  kerntap_enable_cuda_programs()
  add_subdirectory(bench)
endif()
if(KERNTAP_EXAMPLES)
  add_subdirectory(examples)
endif()
if(KERNTAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
