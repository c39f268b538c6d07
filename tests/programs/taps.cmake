# The unit tests of code that runs inside a traced program, and that its libraries do not export.

kerntap_sources(sources context probes taps)
set(tested probes/capture/kernel_name.cpp probes/hooks.cpp record/context/native_stacks.cpp
  taps/pytorch/costs.cpp taps/pytorch/values.cpp)
list(TRANSFORM tested PREPEND "${PROJECT_SOURCE_DIR}/src/")
file(GLOB opencl_source_reader CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/taps/opencl/source/*.cpp")
add_executable(tap_tests ${sources} ${tested} ${opencl_source_reader})
target_include_directories(tap_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(tap_tests PRIVATE kerntap_trace GTest::gmock_main)
target_compile_options(tap_tests PRIVATE -O0)
gtest_discover_tests(tap_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
