add_executable(cholesky cholesky.cpp)
target_link_libraries(cholesky PRIVATE kerntap::trace)

add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE kerntap::compute)

add_executable(fuse fuse.cpp)
target_link_libraries(fuse PRIVATE kerntap::compute)

if(KERNTAP_HAS_OPENCL)
  add_executable(heat heat.cpp)
  target_link_libraries(heat PRIVATE kerntap_opencl_headers OpenCL::OpenCL)
endif()

if(CMAKE_CUDA_COMPILER)
  add_executable(tensor_gemm tensor_gemm.cu)
  target_link_libraries(tensor_gemm PRIVATE kerntap::trace)
endif()
