# For code that runs at every launch.
function(kerntap_tune_for_launches target)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -fno-plt)
  # By default GCC clears and copies a struct with `rep`, which is slow to start.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-mtune=skylake>")
  # Nor should it gather a few stores into a vector, whose load then waits for them.
  target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kerntap_sources(more cpu launches memory programs queues)
# Reading a CUDA kernel's signature needs none of CUDA's headers.
add_library(kerntap_compute SHARED ${sources} ${more} cuda/signature.cpp)
if(KERNTAP_HAS_CUDA)
  kerntap_sources(sources cuda)
  target_sources(kerntap_compute PRIVATE ${sources})
  target_link_libraries(kerntap_compute PRIVATE kerntap_cuda_headers)
  target_compile_definitions(kerntap_compute PRIVATE KERNTAP_HAS_CUDA)
endif()
if(KERNTAP_HAS_OPENCL)
  kerntap_sources(sources opencl)
  target_sources(kerntap_compute PRIVATE ${sources})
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
kerntap_compile_in_batches(kerntap_compute)
kerntap_precompile(kerntap_compute fmt/format.h)
