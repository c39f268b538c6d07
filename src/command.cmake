# The command. The libraries are linked in, so it runs on hosts that lack them.

find_package(CLI11 2.1 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_path(KERNTAP_LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_library(KERNTAP_LIBCSV NAMES libcsv.a csv REQUIRED)
find_library(KERNTAP_LIBIBERTY NAMES libiberty.a REQUIRED)
find_library(KERNTAP_SQLITE NAMES libsqlite3.a sqlite3 REQUIRED)
find_path(KERNTAP_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_library(KERNTAP_UTF8PROC NAMES libutf8proc.a utf8proc REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
get_target_property(KERNTAP_FMT_INCLUDE_DIR fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)

# All that the command does except its command line, which the unit tests and fuzzers link to too.
kerntap_sources(sources export features hardware output query read replay run/sampler)
list(FILTER sources EXCLUDE REGEX "^replay/(cuda|opencl)/")
add_library(kerntap_tool STATIC ${sources})
target_include_directories(kerntap_tool PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(kerntap_tool SYSTEM
  PUBLIC ${KERNTAP_FMT_INCLUDE_DIR}
  PRIVATE ${KERNTAP_LIBDW_INCLUDE_DIR} ${KERNTAP_PROTOZERO_INCLUDE_DIR})
target_link_libraries(kerntap_tool
  PUBLIC kerntap_blocks kerntap_model Threads::Threads
  PRIVATE Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json
    ${KERNTAP_LIBCSV} ${KERNTAP_LIBIBERTY} ${KERNTAP_SQLITE} ${KERNTAP_UTF8PROC})
# A replay loads the vendors' libraries in the same way as the kernel runtime does.
set(replay_cuda_sources compute/cuda/api.cpp compute/cuda/nvrtc.cpp compute/programs/includes.cpp)
set(replay_opencl_sources compute/opencl/api.cpp)
foreach(backend cuda opencl)
  string(TOUPPER KERNTAP_HAS_${backend} has_backend)
  if(${has_backend})
    kerntap_sources(sources replay/${backend})
    target_sources(kerntap_tool PRIVATE ${sources} ${replay_${backend}_sources})
    target_link_libraries(kerntap_tool PRIVATE kerntap_${backend}_headers)
    target_compile_definitions(kerntap_tool PRIVATE ${has_backend})
  endif()
endforeach()
file(GLOB templates CONFIGURE_DEPENDS replay/project/templates/*)
set_source_files_properties(replay/project/templates.S PROPERTIES
  OBJECT_DEPENDS "${templates}" COMPILE_OPTIONS "-I${CMAKE_CURRENT_SOURCE_DIR}/replay/project/templates")
# Nothing reads errno after a mathematical function, so rounding can be a single instruction.
target_compile_options(kerntap_tool PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno>)
kerntap_compile_in_batches(kerntap_tool)
kerntap_precompile(kerntap_tool fmt/format.h fmt/ranges.h)
set_source_files_properties(hardware/host.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)

find_file(KERNTAP_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist REQUIRED DOC "D3 5, for the report's page")
file(GLOB page_files CONFIGURE_DEPENDS export/html/page/*)
set(skeleton "${CMAKE_CURRENT_BINARY_DIR}/skeleton.html")
add_custom_command(OUTPUT "${skeleton}"
  COMMAND "${CMAKE_COMMAND}" "-DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/export/html/page" "-DD3=${KERNTAP_D3}"
    "-DOUTPUT=${skeleton}" -P "${PROJECT_SOURCE_DIR}/cmake/AssemblePage.cmake"
  DEPENDS ${page_files} "${KERNTAP_D3}" "${PROJECT_SOURCE_DIR}/cmake/AssemblePage.cmake"
  VERBATIM)
set_source_files_properties(export/html/skeleton.S PROPERTIES
  OBJECT_DEPENDS "${skeleton}" COMPILE_DEFINITIONS "KERNTAP_PAGE_SKELETON=\"${skeleton}\"")

kerntap_sources(sources cli run)
list(FILTER sources EXCLUDE REGEX "^(cli/doctor_probe|run/sampler)/")
add_executable(kerntap ${sources})
target_link_libraries(kerntap PRIVATE kerntap_tool CLI11::CLI11 Threads::Threads)
target_compile_definitions(kerntap PRIVATE
  KERNTAP_VERSION="${PROJECT_VERSION}" KERNTAP_PRIVATE_FROM_BIN="${KERNTAP_PRIVATE_FROM_BIN}")
kerntap_place(kerntap ${CMAKE_INSTALL_BINDIR})
kerntap_compile_in_batches(kerntap)
kerntap_precompile(kerntap CLI/CLI.hpp fmt/format.h fmt/ranges.h)
# The parser's templates take most of these files' time in the optimizer, and it runs only once.
# The linker keeps the first copy of an inline function, so the optimized library has to come first.
target_link_options(kerntap PRIVATE
  "LINKER:--whole-archive" "$<TARGET_FILE:kerntap_tool>" "LINKER:--no-whole-archive")
target_compile_options(kerntap PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-Og>)

kerntap_sources(sources cli/doctor_probe)
add_executable(kerntap-probe ${sources})
target_include_directories(kerntap-probe PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
kerntap_place(kerntap-probe ${KERNTAP_PRIVATE_DIR})
