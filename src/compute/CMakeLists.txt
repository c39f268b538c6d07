# For code that runs at every launch.
function(kerntap_tune_for_launches target)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -fno-plt)
  # By default GCC clears and copies a struct with `rep`, which is slow to start.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-mtune=skylake>")
  # Nor should it gather a few stores into a vector, whose load then waits for them.
  target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize)
endfunction()

add_library(kerntap_compute SHARED
  absent.cpp
  allocator.cpp
  arguments.cpp
  buffer.cpp
  buffer_state.cpp
  cache_sweep.cpp
  cgroups.cpp
  cpu/cpu_driver.cpp
  cpu/helper_threads.cpp
  cpu/llvm_compiler.cpp
  cpu/object_code.cpp
  cpu/team.cpp
  cuda/signature.cpp
  device.cpp
  device_state.cpp
  disk_cache.cpp
  event.cpp
  geometry.cpp
  host_memory.cpp
  includes.cpp
  kernel.cpp
  pool.cpp
  programs.cpp
  queue_state.cpp
  queue_waits.cpp
  registry.cpp
  tracing.cpp)
if(KERNTAP_HAS_CUDA)
  target_sources(kerntap_compute PRIVATE
    cuda/api.cpp cuda/cuda_compiler.cpp cuda/cuda_driver.cpp cuda/cuda_module.cpp cuda/cuda_stream.cpp)
  target_link_libraries(kerntap_compute PRIVATE kerntap_cuda_headers)
  target_compile_definitions(kerntap_compute PRIVATE KERNTAP_HAS_CUDA)
endif()
if(KERNTAP_HAS_OPENCL)
  target_sources(kerntap_compute PRIVATE
    opencl/api.cpp opencl/declarations.cpp opencl/opencl_compiler.cpp opencl/opencl_driver.cpp
    opencl/opencl_stream.cpp)
  target_link_libraries(kerntap_compute PRIVATE kerntap_opencl_headers)
  target_compile_definitions(kerntap_compute PRIVATE KERNTAP_HAS_OPENCL)
endif()
target_include_directories(kerntap_compute PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(kerntap_compute
  PUBLIC kerntap_trace PRIVATE fmt::fmt-header-only OpenMP::OpenMP_CXX Threads::Threads)
target_compile_features(kerntap_compute PUBLIC cxx_std_20)
kerntap_tune_for_launches(kerntap_compute)
# Its queues' threads and its devices outlive any dlclose.
target_link_options(kerntap_compute PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(kerntap_compute PROPERTIES
  SOVERSION 1 INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
kerntap_publish(compute)
kerntap_precompile(kerntap_compute fmt/format.h)
