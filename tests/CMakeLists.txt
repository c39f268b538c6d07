# Unit tests, and the programs that the pytest suites trace.
include(GoogleTest)
find_package(GTest REQUIRED)
find_package(Threads REQUIRED)

add_executable(unit_tests
  analysis/blame_test.cpp
  analysis/statistics_test.cpp
  format/format_test.cpp
  model/cost_model_test.cpp
  read/dump_test.cpp
  read/meaning_test.cpp
  read/property_test.cpp
  read/reader_test.cpp
  read/sample_table_test.cpp
  record/flops_test.cpp
  record/marks_test.cpp
  record/recorder_test.cpp
  render/text_test.cpp)
target_include_directories(unit_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE kerntap_render kerntap_trace GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O1)
kerntap_compile_in_batches(unit_tests)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

# Apart from the others, since it opens drivers, and runs alone on a GPU host.
add_executable(compute_tests
  array/array_test.cpp array/fusion_test.cpp
  compute/compile_test.cpp compute/launch_test.cpp compute/memory_test.cpp
  "${PROJECT_SOURCE_DIR}/src/compute/cuda/signature.cpp")
target_include_directories(compute_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(compute_tests PRIVATE kerntap::compute GTest::gmock_main
  $<TARGET_NAME_IF_EXISTS:kerntap_cuda_headers> $<TARGET_NAME_IF_EXISTS:kerntap_opencl_headers>)
target_compile_definitions(compute_tests PRIVATE
  $<$<BOOL:${KERNTAP_HAS_CUDA}>:KERNTAP_HAS_CUDA> $<$<BOOL:${KERNTAP_HAS_OPENCL}>:KERNTAP_HAS_OPENCL>)
target_compile_options(compute_tests PRIVATE -O0)
kerntap_compile_in_batches(compute_tests)
gtest_discover_tests(compute_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES TIMEOUT 120 ENVIRONMENT "KERNTAP_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels")

add_executable(compute_lives programs/compute_lives.cpp)
target_include_directories(compute_lives PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(compute_lives PRIVATE kerntap::compute)
target_compile_options(compute_lives PRIVATE -O1)

add_executable(array_shell programs/array_shell.cpp)
target_include_directories(array_shell PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(array_shell PRIVATE kerntap::compute)
target_compile_options(array_shell PRIVATE -O0)

add_executable(jit_limit programs/jit_limit.c)
set_target_properties(jit_limit PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(jit_limit PRIVATE -pedantic)
target_link_libraries(jit_limit PRIVATE kerntap::compute)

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

# By these names, so that the tests can choose the libraries behind them.
find_library(KERNTAP_TEST_BLAS blas)
find_library(KERNTAP_TEST_LAPACK lapack)
if(KERNTAP_TEST_BLAS AND KERNTAP_TEST_LAPACK)
  function(add_blas_lives name)
    add_executable(${name} programs/blas_lives.cpp)
    target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
    target_compile_options(${name} PRIVATE -g -O1)
    target_link_libraries(${name} PRIVATE
      kerntap::trace ${KERNTAP_TEST_LAPACK} ${KERNTAP_TEST_BLAS} Threads::Threads)
    set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  endfunction()
  add_blas_lives(blas_lives)
  foreach(sanitizer address leak thread)
    add_blas_lives(blas_lives_${sanitizer})
    sanitize(blas_lives_${sanitizer} ${sanitizer})
  endforeach()
endif()

if(KERNTAP_HAS_OPENCL)
  add_library(kerntap_test_opencl INTERFACE)
  target_include_directories(kerntap_test_opencl INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(kerntap_test_opencl INTERFACE kerntap_opencl_headers OpenCL::OpenCL Threads::Threads)

  foreach(name opencl_api opencl_dumps opencl_faults opencl_limits opencl_lives)
    add_executable(${name} programs/${name}.cpp)
    target_link_libraries(${name} PRIVATE kerntap_test_opencl)
  endforeach()
  target_compile_options(opencl_faults PRIVATE -g -O1)
  target_link_libraries(opencl_faults PRIVATE kerntap::trace)
  add_library(opencl_plugin MODULE programs/opencl_plugin.cpp)
  target_link_libraries(opencl_plugin PRIVATE kerntap_test_opencl kerntap::trace)

  foreach(sanitizer address leak thread undefined)
    add_executable(opencl_lives_${sanitizer} programs/opencl_lives.cpp)
    target_link_libraries(opencl_lives_${sanitizer} PRIVATE kerntap_test_opencl)
    sanitize(opencl_lives_${sanitizer} ${sanitizer})
  endforeach()

  add_library(kerntap_test_layer OBJECT programs/layer.cpp)
  target_include_directories(kerntap_test_layer PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(kerntap_test_layer PUBLIC kerntap_opencl_headers)
  foreach(name picky_layer users_layer)
    add_library(${name} MODULE programs/${name}.cpp)
    target_link_libraries(${name} PRIVATE kerntap_test_layer)
  endforeach()

  add_library(layerless_loader SHARED programs/layerless_loader.cpp)
  target_link_libraries(layerless_loader PRIVATE kerntap_opencl_headers)
  set_target_properties(layerless_loader PROPERTIES CXX_VISIBILITY_PRESET default)
  add_executable(opencl_lives_layerless programs/opencl_lives.cpp)
  target_include_directories(opencl_lives_layerless PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(opencl_lives_layerless PRIVATE kerntap_opencl_headers layerless_loader Threads::Threads)
  set_target_properties(opencl_lives_layerless PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

if(CMAKE_CUDA_COMPILER AND KERNTAP_HAS_CUDA)
  function(add_cuda_program name source)
    add_executable(${name} gpu/programs/${source}.cu)
    target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
    target_link_libraries(${name} PRIVATE kerntap_cuda_headers CUDA::cuda_driver ${ARGN})
    target_compile_definitions(${name} PRIVATE CUDA_ENABLE_DEPRECATED)
    # The driver must come from the machine that runs the test, never from the toolkit's stubs.
    set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
  endfunction()
  add_cuda_program(cuda_api cuda_api)
  add_cuda_program(cuda_api_per_thread cuda_api)
  target_compile_options(cuda_api_per_thread PRIVATE --default-stream=per-thread)
  add_cuda_program(cuda_graphs cuda_graphs)
  add_cuda_program(cuda_limits cuda_limits)
  function(add_marked_cuda_program name)
    add_cuda_program(${name} ${name} kerntap::trace ${ARGN})
    target_compile_options(${name} PRIVATE -g)
    set_target_properties(${name} PROPERTIES
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  endfunction()
  add_marked_cuda_program(cuda_faults)
  add_marked_cuda_program(cuda_dumps)
  target_sources(cuda_dumps PRIVATE gpu/programs/cuda_dumps_other.cu)
  file(GLOB cutlass_wheel "${PROJECT_SOURCE_DIR}/.venv/wheels/lib/*/site-packages/cutlass_library/source/include")
  find_path(KERNTAP_CUTLASS_INCLUDE_DIR cute/tensor.hpp HINTS ${cutlass_wheel})
  if(KERNTAP_CUTLASS_INCLUDE_DIR)
    add_marked_cuda_program(cutlass_dumps)
    target_include_directories(cutlass_dumps SYSTEM PRIVATE "${KERNTAP_CUTLASS_INCLUDE_DIR}")
    target_compile_options(cutlass_dumps PRIVATE --expt-relaxed-constexpr)
    set_target_properties(cutlass_dumps PROPERTIES CUDA_ARCHITECTURES 80-virtual)
  endif()
  if(TARGET CUDA::cublasLt)
    add_marked_cuda_program(cublas_calls CUDA::cublas CUDA::cublasLt)
  endif()
  if(KERNTAP_CUPTI_LIBRARY)
    add_cuda_program(own_profiler own_profiler ${KERNTAP_CUPTI_LIBRARY})
    add_library(occupancy_oracle MODULE gpu/programs/occupancy_oracle.cpp)
    target_link_libraries(occupancy_oracle PRIVATE kerntap_cuda_headers ${KERNTAP_CUPTI_LIBRARY} CUDA::cuda_driver)
    set_target_properties(occupancy_oracle PROPERTIES SKIP_BUILD_RPATH ON)
  endif()
endif()

# The fakes use parts of the interface that came with CUDA 12.4.
if(KERNTAP_HAS_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.4)
  foreach(name cupti driver)
    add_library(fake_${name} SHARED fake_cuda/${name}.cpp)
    target_include_directories(fake_${name} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
    target_link_libraries(fake_${name} PUBLIC kerntap_cuda_headers)
    set_target_properties(fake_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY fake_cuda)
  endforeach()
  set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
  set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  add_library(fake_cublas MODULE fake_cuda/cublas.cpp)
  target_link_libraries(fake_cublas PRIVATE kerntap::trace)
  set_target_properties(fake_cublas PROPERTIES OUTPUT_NAME cublas LIBRARY_OUTPUT_DIRECTORY fake_cuda)
  add_executable(synthetic_cuda fake_cuda/synthetic_cuda.cpp)
  target_link_libraries(synthetic_cuda PRIVATE fake_cupti fake_driver)
  # It calls nothing in the driver, and its own search path must come before LD_LIBRARY_PATH.
  target_link_options(synthetic_cuda PRIVATE LINKER:--no-as-needed LINKER:--disable-new-dtags)
endif()
