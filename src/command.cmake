# The command. The libraries are linked in, so it runs on hosts that lack them.

find_package(CLI11 2.1 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(KERNTAP_LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_library(KERNTAP_LIBCSV NAMES libcsv.a csv REQUIRED)
find_library(KERNTAP_LIBIBERTY NAMES libiberty.a REQUIRED)
find_library(KERNTAP_SQLITE NAMES libsqlite3.a sqlite3 REQUIRED)
find_path(KERNTAP_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_library(KERNTAP_UTF8PROC NAMES libutf8proc.a utf8proc REQUIRED)

add_library(kerntap_read STATIC
  read/arguments.cpp
  read/call_sites.cpp
  read/catalog.cpp
  read/chunk_index.cpp
  read/clock_map.cpp
  read/debug_info.cpp
  read/dump_index.cpp
  read/dump_scanner.cpp
  read/dump_value.cpp
  read/ending.cpp
  read/events.cpp
  read/file.cpp
  read/issue_source.cpp
  read/lane_cursor.cpp
  read/launch.cpp
  read/manifest.cpp
  read/mark_scout.cpp
  read/memory_map.cpp
  read/npy.cpp
  read/open_marks.cpp
  read/open_ranges.cpp
  read/outcome_join.cpp
  read/outcome_source.cpp
  read/pastix_ids.cpp
  read/process.cpp
  read/process_reader.cpp
  read/progress.cpp
  read/sample_header.cpp
  read/sample_table.cpp
  read/symbol.cpp
  read/tasks.cpp
  read/trace.cpp
  read/trace_reader.cpp
  read/typed_number.cpp)
target_include_directories(kerntap_read PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(kerntap_read SYSTEM PRIVATE ${KERNTAP_LIBDW_INCLUDE_DIR})
target_link_libraries(kerntap_read
  PUBLIC fmt::fmt-header-only Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json ${KERNTAP_LIBCSV} ${KERNTAP_LIBIBERTY})

add_library(kerntap_analysis STATIC
  analysis/blame.cpp
  analysis/busy_time.cpp
  analysis/clocks.cpp
  analysis/diff.cpp
  analysis/dump_comparison.cpp
  analysis/dump_rows.cpp
  analysis/dump_set.cpp
  analysis/dump_summary.cpp
  analysis/durations.cpp
  analysis/filter.cpp
  analysis/findings.cpp
  analysis/formula_search.cpp
  analysis/frontier.cpp
  analysis/heat_maps.cpp
  analysis/host.cpp
  analysis/imbalance.cpp
  analysis/kernel_runs.cpp
  analysis/loss.cpp
  analysis/model_fit.cpp
  analysis/model_plots.cpp
  analysis/occupancy.cpp
  analysis/pastix_models.cpp
  analysis/profile.cpp
  analysis/ranges.cpp
  analysis/ratio_test.cpp
  analysis/regression.cpp
  analysis/roofline.cpp
  analysis/sample_sizes.cpp
  analysis/samples.cpp
  analysis/selection.cpp
  analysis/setup.cpp
  analysis/setup_times.cpp
  analysis/shapes.cpp
  analysis/similar_names.cpp
  analysis/stalls.cpp
  analysis/summarizer.cpp
  analysis/summary.cpp
  analysis/tally.cpp
  analysis/timeline.cpp)
target_link_libraries(kerntap_analysis
  PUBLIC kerntap_model kerntap_read PRIVATE Eigen3::Eigen Threads::Threads)
set_source_files_properties(analysis/host.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

add_library(kerntap_render STATIC
  render/argument_value.cpp
  render/blame_records.cpp
  render/blame_table.cpp
  render/builds.cpp
  render/csv.cpp
  render/diff_records.cpp
  render/diff_table.cpp
  render/dump_npy.cpp
  render/dump_records.cpp
  render/dump_tables.cpp
  render/dump_text.cpp
  render/dump_values.cpp
  render/events.cpp
  render/findings.cpp
  render/job_text.cpp
  render/json.cpp
  render/kernel_names.cpp
  render/lane_text.cpp
  render/launch_record.cpp
  render/launch_table.cpp
  render/markdown.cpp
  render/model_names.cpp
  render/models.cpp
  render/notices.cpp
  render/pastix_files.cpp
  render/process_text.cpp
  render/profile_parts.cpp
  render/profile_records.cpp
  render/profile_table.cpp
  render/record_stream.cpp
  render/report_parts.cpp
  render/report_records.cpp
  render/report_table.cpp
  render/shape_text.cpp
  render/view_tables.cpp
  render/short_names.cpp
  render/table.cpp
  render/tally_records.cpp
  render/text.cpp
  render/units.cpp
  render/verdict.cpp
  render/html/blame_data.cpp
  render/html/dumps_data.cpp
  render/html/kernels_data.cpp
  render/html/models_data.cpp
  render/html/page.cpp
  render/html/roofline_data.cpp
  render/html/skeleton.S
  render/html/summary_data.cpp
  render/html/timeline_data.cpp
  render/perfetto/export.cpp
  render/perfetto/packets.cpp
  render/perfetto/slices.cpp
  render/perfetto/tracks.cpp
  render/sqlite/database.cpp
  render/sqlite/export.cpp)
target_link_libraries(kerntap_render
  PUBLIC kerntap_analysis
  PRIVATE nlohmann_json::nlohmann_json ${KERNTAP_SQLITE} ${KERNTAP_UTF8PROC})
target_include_directories(kerntap_render SYSTEM PRIVATE ${KERNTAP_PROTOZERO_INCLUDE_DIR})

find_file(KERNTAP_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist REQUIRED DOC "D3 5, for the report's page")
file(GLOB page_files CONFIGURE_DEPENDS render/html/page/*)
set(skeleton "${CMAKE_CURRENT_BINARY_DIR}/skeleton.html")
add_custom_command(OUTPUT "${skeleton}"
  COMMAND "${CMAKE_COMMAND}" "-DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/render/html/page" "-DD3=${KERNTAP_D3}"
    "-DOUTPUT=${skeleton}" -P "${PROJECT_SOURCE_DIR}/cmake/AssemblePage.cmake"
  DEPENDS ${page_files} "${KERNTAP_D3}" "${PROJECT_SOURCE_DIR}/cmake/AssemblePage.cmake"
  VERBATIM)
set_source_files_properties(render/html/skeleton.S PROPERTIES
  OBJECT_DEPENDS "${skeleton}" COMPILE_DEFINITIONS "KERNTAP_PAGE_SKELETON=\"${skeleton}\"")

add_executable(kerntap
  cli/blame.cpp
  cli/diff.cpp
  cli/doctor.cpp
  cli/dump.cpp
  cli/dump_references.cpp
  cli/env.cpp
  cli/examination.cpp
  cli/export.cpp
  cli/export_pastix.cpp
  cli/latest_trace.cpp
  cli/launch_feed.cpp
  cli/log.cpp
  cli/main.cpp
  cli/model.cpp
  cli/output.cpp
  cli/output_file.cpp
  cli/quantities.cpp
  cli/report.cpp
  cli/report_page.cpp
  cli/run.cpp
  cli/run_output.cpp
  cli/sample_inputs.cpp
  cli/show.cpp
  cli/start/child.cpp
  cli/start/dump_buffers.cpp
  cli/start/job.cpp
  cli/start/lingering_locks.cpp
  cli/start/new_trace.cpp
  cli/start/preload.cpp
  cli/start/progress_pages.cpp
  cli/start/recording.cpp
  cli/start/task_slot.cpp
  cli/start/trace_folder.cpp
  cli/start/witness.cpp
  cli/suggestions.cpp
  cli/ticker.cpp)
target_link_libraries(kerntap PRIVATE kerntap_render CLI11::CLI11 Threads::Threads)
target_compile_definitions(kerntap PRIVATE
  KERNTAP_VERSION="${PROJECT_VERSION}" KERNTAP_PRIVATE_FROM_BIN="${KERNTAP_PRIVATE_FROM_BIN}")
kerntap_place(kerntap ${CMAKE_INSTALL_BINDIR})
kerntap_compile_in_batches(kerntap kerntap_analysis kerntap_read kerntap_render)

add_executable(kerntap-probe
  cli/probe/blas.cpp cli/probe/cuda.cpp cli/probe/main.cpp cli/probe/opencl.cpp)
target_include_directories(kerntap-probe PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
kerntap_place(kerntap-probe ${KERNTAP_PRIVATE_DIR})
