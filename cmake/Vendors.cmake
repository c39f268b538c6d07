# Finds the vendors' headers. The product links to no vendor library: those load at run time.
set(KERNTAP_HAS_OPENCL OFF)
if(KERNTAP_OPENCL)
  find_package(OpenCL)
  set(KERNTAP_HAS_OPENCL ${OpenCL_FOUND})
endif()
if(KERNTAP_HAS_OPENCL)
  add_library(kerntap_opencl_headers INTERFACE)
  target_include_directories(kerntap_opencl_headers SYSTEM INTERFACE ${OpenCL_INCLUDE_DIRS})
  target_compile_definitions(kerntap_opencl_headers INTERFACE
    CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_1_APIS CL_USE_DEPRECATED_OPENCL_1_2_APIS)
endif()

set(KERNTAP_HAS_CUDA OFF)
if(KERNTAP_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND)
    list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND "/../extras/CUPTI/include" OUTPUT_VARIABLE extras)
    find_path(KERNTAP_CUPTI_INCLUDE_DIR cupti.h
      HINTS ${CUDAToolkit_INCLUDE_DIRS} ${extras} "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")
  elseif(SKBUILD)
    # pip has put NVIDIA's wheels into the build's environment.
    find_path(KERNTAP_CUPTI_INCLUDE_DIR cupti.h PATH_SUFFIXES nvidia/cu13/include)
  endif()
  if(KERNTAP_CUPTI_INCLUDE_DIR)
    set(KERNTAP_HAS_CUDA ON)
    add_library(kerntap_cuda_headers INTERFACE)
    target_include_directories(kerntap_cuda_headers SYSTEM INTERFACE
      ${CUDAToolkit_INCLUDE_DIRS} ${KERNTAP_CUPTI_INCLUDE_DIR})
  endif()
endif()

message(STATUS "kerntap: OpenCL tap ${KERNTAP_HAS_OPENCL}, CUDA tap ${KERNTAP_HAS_CUDA}")

# The GPU tests and benchmarks also need nvcc, and two of them link to CUPTI.
macro(kerntap_enable_cuda_programs)
  if(KERNTAP_HAS_CUDA AND CUDAToolkit_NVCC_EXECUTABLE)
    set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "")
    set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90" CACHE STRING "")
    set(CMAKE_CUDA_STANDARD 20)
    enable_language(CUDA)
    # CMake learnt nvcc's flag for C++20 in 3.25.2, and Debian 12 has 3.25.1.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    find_library(KERNTAP_CUPTI_LIBRARY cupti
      HINTS "${CUDAToolkit_LIBRARY_DIR}" "${KERNTAP_CUPTI_INCLUDE_DIR}/../lib64")
  endif()
endmacro()
