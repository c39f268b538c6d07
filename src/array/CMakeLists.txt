# The arrays are part of the runtime's library.
add_library(kerntap_array OBJECT EXCLUDE_FROM_ALL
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
  heavy_trees.cpp
  job_builder.cpp
  launcher.cpp
  layout.cpp
  lowering.cpp
  memory_cuts.cpp
  node.cpp
  operations.cpp
  planner.cpp
  recipes.cpp
  reductions.cpp
  settings.cpp
  snapshots.cpp
  target.cpp
  types.cpp
  views.cpp)
target_include_directories(kerntap_array PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(kerntap_array PRIVATE kerntap_trace fmt::fmt-header-only)
kerntap_tune_for_launches(kerntap_array)
kerntap_precompile(kerntap_array fmt/format.h)
target_sources(kerntap_compute PRIVATE $<TARGET_OBJECTS:kerntap_array>)
