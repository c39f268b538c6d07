# The libraries. kerntap::trace needs only a compiler. In another project, the other two are there
# if what they need is, and are built only if something links to them.

kerntap_sources(sources record)
add_library(kerntap_trace SHARED ${sources})
set_target_properties(kerntap_trace PROPERTIES SOVERSION 1)
target_include_directories(kerntap_trace PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
# A mark finds its thread's state in one instruction. That takes a few words of the static TLS.
target_compile_options(kerntap_trace PRIVATE -ftls-model=initial-exec -fno-semantic-interposition)
# Its calls of its own functions must not go to another copy that the process has loaded.
target_link_options(kerntap_trace PRIVATE LINKER:-Bsymbolic-functions)
# Its tail calls stay within the library, and vectors only add shuffles to its few stores.
set_source_files_properties(record/marks/marks.cpp PROPERTIES
  COMPILE_OPTIONS "-foptimize-sibling-calls;-fno-tree-vectorize")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# The taps trust any copy of the recorder that has their private symbol version. A program may carry
# one from any commit, so that version also has a digest of the private interface.
set(interface record/recorder.h format/vocabulary.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interface})
set(digest "")
foreach(header IN LISTS interface)
  file(READ ${header} text)
  string(SHA256 digest "${digest}${text}")
endforeach()
string(SUBSTRING ${digest} 0 8 digest)
set(recorder_version ${PROJECT_VERSION}_${digest})
set(recorder_exports "${CMAKE_CURRENT_BINARY_DIR}/recorder_exports.map")
configure_file(record/exports.map.in "${recorder_exports}" @ONLY)
kerntap_make_injectable(kerntap_trace "${recorder_exports}")
kerntap_publish(trace)

# The OpenCL tap and the runtime supply the dump headers from a folder that holds nothing else.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  "${PROJECT_SOURCE_DIR}/include/kerntap/dump.c*" "${PROJECT_SOURCE_DIR}/include/kerntap/dump/*")
foreach(header IN LISTS headers)
  get_filename_component(folder "${KERNTAP_PRIVATE_DIR}/${header}" DIRECTORY)
  configure_file("${PROJECT_SOURCE_DIR}/${header}" "${PROJECT_BINARY_DIR}/${KERNTAP_PRIVATE_DIR}/${header}" COPYONLY)
  install(FILES "${PROJECT_SOURCE_DIR}/${header}" DESTINATION "${folder}")
endforeach()

if(KERNTAP_COMMAND)
  set(need REQUIRED)
else()
  set(need QUIET)
endif()
find_package(fmt 9 ${need})
find_package(nlohmann_json 3.11 ${need})
find_package(OpenMP ${need} COMPONENTS CXX)
find_package(Threads ${need})

if(fmt_FOUND AND OpenMP_CXX_FOUND)
  add_subdirectory(compute)
  add_subdirectory(array)
else()
  message(STATUS "kerntap: no kerntap::compute, which needs fmt 9 and OpenMP")
endif()

if(fmt_FOUND AND nlohmann_json_FOUND)
  # A scheduler links to this alone. Its dependencies are headers, so they stay behind.
  add_library(kerntap_model STATIC model/cost_model.cpp model/entry.cpp model/file.cpp)
  target_include_directories(kerntap_model
    PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(kerntap_model PRIVATE
    $<BUILD_INTERFACE:fmt::fmt-header-only> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  target_compile_features(kerntap_model PUBLIC cxx_std_20)
  kerntap_publish(model)
else()
  message(STATUS "kerntap: no kerntap::model, which needs fmt 9 and nlohmann_json 3.11")
endif()

if(KERNTAP_COMMAND)
  include(taps.cmake)
  include(command.cmake)
endif()
