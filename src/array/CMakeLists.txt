# The arrays are part of the runtime's library.
add_library(kerntap_array OBJECT
  apply.cpp
  array.cpp
  code.cpp
  complex_math.cpp
  context.cpp
  cpu/cpu_source.cpp
  cpu/cpu_target.cpp
  cpu/gather.cpp
  cpu/instruction_set.cpp
  cpu/ir_printer.cpp
  cpu/tasks.cpp
  cpu/walker.cpp
  early_cuts.cpp
  formula.cpp
  fusion.cpp
  gpu/c_printer.cpp
  gpu/gpu_source.cpp
  gpu/gpu_target.cpp
  job_builder.cpp
  launcher.cpp
  layout.cpp
  lowering.cpp
  node.cpp
  operations.cpp
  planner.cpp
  recipes.cpp
  reductions.cpp
  settings.cpp
  target.cpp
  types.cpp
  views.cpp)
target_include_directories(kerntap_array PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(kerntap_array PRIVATE kerntap_trace fmt::fmt-header-only)
target_compile_options(kerntap_array PRIVATE -fno-semantic-interposition)
# By default GCC clears and copies a struct with `rep`, which is slow to start.
target_compile_options(kerntap_array PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-mtune=znver2>")
# Nor should it gather a few stores into a vector, whose load then waits for them.
target_compile_options(kerntap_array PRIVATE -fno-tree-slp-vectorize)
kerntap_compile_in_batches(kerntap_array)
target_sources(kerntap_compute PRIVATE $<TARGET_OBJECTS:kerntap_array>)
