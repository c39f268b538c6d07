# Unit tests, and the programs that the pytest suites trace.
include(GoogleTest)
find_package(GTest REQUIRED)
find_package(Threads REQUIRED)

kerntap_sources(sources export features format hardware model output query read record run)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE kerntap_tool kerntap_trace GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
kerntap_precompile(unit_tests fmt/format.h gmock/gmock.h)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

add_subdirectory(fuzz)

# tests/packages builds these. They are a target here so that they are linted.
file(GLOB stored_programs compatibility/*/*.c compatibility/*/*.cpp)
add_library(stored_programs OBJECT EXCLUDE_FROM_ALL ${stored_programs})
target_link_libraries(stored_programs PRIVATE kerntap::compute)

foreach(name record_names scripted)
  add_executable(${name} programs/${name}.cpp)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(${name} PRIVATE kerntap_trace)
endforeach()

add_executable(bad_days programs/bad_days.cpp)
target_include_directories(bad_days PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bad_days PRIVATE kerntap::trace Threads::Threads)
add_library(network_disk MODULE programs/network_disk.cpp)
add_library(no_nameless_files MODULE programs/no_nameless_files.cpp)
add_library(noisy_heap MODULE programs/noisy_heap.cpp)
add_library(other_host MODULE programs/other_host.cpp)

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(open_mpi IMPORTED_TARGET ompi-c)
endif()
if(open_mpi_FOUND)
  add_executable(mpi_job programs/mpi_job.c)
  target_link_libraries(mpi_job PRIVATE kerntap::trace PkgConfig::open_mpi)
endif()

add_executable(host_dumps programs/host_dumps.cpp)
target_include_directories(host_dumps PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(host_dumps PRIVATE kerntap::trace)

add_executable(marks_c programs/marks.c)
set_target_properties(marks_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(marks_c PRIVATE -pedantic)
target_link_libraries(marks_c PRIVATE kerntap::trace)

add_executable(solver programs/solver.c)
target_link_libraries(solver PRIVATE kerntap::trace)

function(sanitize target sanitizer)
  target_compile_options(${target} PRIVATE -O0 -fsanitize=${sanitizer})
  target_link_options(${target} PRIVATE -fsanitize=${sanitizer})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(KERNTAP_SANITIZE)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

include(programs/blas.cmake)
include(programs/cuda.cmake)
include(programs/opencl.cmake)
include(programs/runtime.cmake)
include(programs/taps.cmake)
