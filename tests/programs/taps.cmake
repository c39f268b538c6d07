# The unit tests of what the taps share.

kerntap_sources(sources probes taps)
add_executable(tap_tests ${sources} "${PROJECT_SOURCE_DIR}/src/probes/hooks.cpp")
target_include_directories(tap_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(tap_tests PRIVATE kerntap_trace GTest::gmock_main)
target_compile_options(tap_tests PRIVATE -O0)
gtest_discover_tests(tap_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
