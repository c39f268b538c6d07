# The arrays are part of the runtime's library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(kerntap_array OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(kerntap_array PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(kerntap_array PRIVATE kerntap_trace fmt::fmt-header-only)
kerntap_tune_for_launches(kerntap_array)
kerntap_compile_in_batches(kerntap_array)
kerntap_precompile(kerntap_array fmt/format.h)
target_sources(kerntap_compute PRIVATE $<TARGET_OBJECTS:kerntap_array>)
