# The tests of the kernel runtime and the arrays, and the programs that use them.

find_package(fmt 9 REQUIRED)

# Apart from the others, since it opens drivers, and runs alone on a GPU host.
add_executable(compute_tests
  array/array_test.cpp array/fusion_test.cpp array/memory_cuts_test.cpp array/users_buffer_test.cpp
  compute/cache_sweep_test.cpp compute/compile_test.cpp compute/float_mode_test.cpp
  compute/launch_test.cpp compute/memory_test.cpp
  "${PROJECT_SOURCE_DIR}/src/compute/programs/cache_sweep.cpp"
  "${PROJECT_SOURCE_DIR}/src/compute/cuda/signature.cpp")
target_include_directories(compute_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(compute_tests PRIVATE kerntap::compute GTest::gmock_main fmt::fmt-header-only
  $<TARGET_NAME_IF_EXISTS:kerntap_cuda_headers> $<TARGET_NAME_IF_EXISTS:kerntap_opencl_headers>)
target_compile_definitions(compute_tests PRIVATE
  $<$<BOOL:${KERNTAP_HAS_CUDA}>:KERNTAP_HAS_CUDA> $<$<BOOL:${KERNTAP_HAS_OPENCL}>:KERNTAP_HAS_OPENCL>)
target_compile_options(compute_tests PRIVATE -O0)
kerntap_compile_in_batches(compute_tests)
kerntap_precompile(compute_tests gmock/gmock.h)
gtest_discover_tests(compute_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES TIMEOUT 120 ENVIRONMENT "KERNTAP_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels")

add_executable(compute_lives programs/runtime/compute_lives.cpp)
target_include_directories(compute_lives PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(compute_lives PRIVATE kerntap::compute)
target_compile_options(compute_lives PRIVATE -O1)

add_executable(tight_lives programs/runtime/tight_lives.cpp)
target_include_directories(tight_lives PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tight_lives PRIVATE kerntap::compute)
target_compile_options(tight_lives PRIVATE -O0)

add_executable(array_shell programs/runtime/array_shell.cpp)
target_include_directories(array_shell PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(array_shell PRIVATE kerntap::compute)
target_compile_options(array_shell PRIVATE -O0)

add_executable(jit_limit programs/runtime/jit_limit.c)
set_target_properties(jit_limit PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(jit_limit PRIVATE -pedantic)
target_link_libraries(jit_limit PRIVATE kerntap::compute)
