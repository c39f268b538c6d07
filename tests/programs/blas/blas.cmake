# The programs that call BLAS and LAPACK.

# By these names, so that the tests can choose the libraries behind them.
find_library(KERNTAP_TEST_BLAS blas)
find_library(KERNTAP_TEST_LAPACK lapack)
if(KERNTAP_TEST_BLAS AND KERNTAP_TEST_LAPACK)
  function(add_blas_lives name)
    add_executable(${name} programs/blas/blas_lives.cpp)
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

  find_package(OpenMP REQUIRED COMPONENTS CXX)
  add_executable(openmp_regions programs/blas/openmp_regions.cpp)
  target_include_directories(openmp_regions PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(openmp_regions PRIVATE
    kerntap::trace ${KERNTAP_TEST_BLAS} OpenMP::OpenMP_CXX Threads::Threads)
endif()
