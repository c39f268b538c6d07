# Each source file here is a fuzz target for one parser. Without libFuzzer they are only compiled, so
# that they stay sound.

# What some of them need beside the command's library.
set(src "${PROJECT_SOURCE_DIR}/src")
file(GLOB routine_tables CONFIGURE_DEPENDS ${src}/taps/blas/routines/*.cpp)
set(programs_sources ${src}/run/preload.cpp ${routine_tables})
set(runtime_inputs_sources
  ${src}/compute/programs/cache_sweep.cpp ${src}/compute/cuda/signature.cpp ${src}/compute/programs/disk_cache.cpp
  ${src}/compute/programs/includes.cpp)
file(GLOB opencl_source_sources CONFIGURE_DEPENDS ${src}/taps/opencl/source/*.cpp)
set(typed_text_sources ${src}/cli/options/quantities.cpp ${src}/taps/opencl/twins/dump_include.cpp
  ${src}/taps/opencl/source/build_options.cpp)

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
foreach(file IN LISTS targets)
  get_filename_component(name "${file}" NAME_WE)
  if(KERNTAP_FUZZ)
    add_executable(fuzz_${name} "${file}" ${${name}_sources})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT "${file}")
    target_compile_options(fuzz_${name} PRIVATE -O0)
  endif()
  target_include_directories(fuzz_${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(fuzz_${name} PRIVATE kerntap_tool)
endforeach()
