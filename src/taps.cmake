# What the command loads into a traced program.

configure_file(taps/tsan.supp "${PROJECT_BINARY_DIR}/${KERNTAP_PRIVATE_DIR}/tsan.supp" COPYONLY)
install(FILES taps/tsan.supp DESTINATION ${KERNTAP_PRIVATE_DIR})

kerntap_sources(sources taps/hook)
add_library(kerntap_hook STATIC ${sources})
target_include_directories(kerntap_hook PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

# The taps must get the recorder that was built with them. If they linked to it by its soname, the
# loader would give them any older copy that the program has loaded. So they link to this ELF filter,
# which only lists the recorder's functions, and has the loader take them from a file at a fixed path.
set(stubs "")
foreach(header src/record/recorder.h include/kerntap/trace.h include/kerntap/trace_runtime.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${header}")
  file(READ "${PROJECT_SOURCE_DIR}/${header}" text)
  string(REGEX MATCHALL "kerntap_[a-z0-9_]+\\(" functions "${text}")
  list(APPEND stubs ${functions})
endforeach()
list(REMOVE_DUPLICATES stubs)
list(TRANSFORM stubs REPLACE ".+" "long \\0void) { return 0$<SEMICOLON> }\n")
list(JOIN stubs "" stubs)
file(GENERATE OUTPUT recorder_filter.c CONTENT "${stubs}")
# In a file of options, because CMake's generators do not agree on how to escape a dollar sign.
file(GENERATE OUTPUT recorder_filter.options
  CONTENT "-Wl,--filter=$ORIGIN/../$<TARGET_SONAME_FILE_NAME:kerntap_trace>\n")
add_library(kerntap_filter SHARED "${CMAKE_CURRENT_BINARY_DIR}/recorder_filter.c")
add_dependencies(kerntap_filter kerntap_trace)
target_include_directories(kerntap_filter INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_compile_options(kerntap_filter PRIVATE -fno-sanitize=all -fno-stack-protector)
target_link_options(kerntap_filter PRIVATE -nostdlib -fno-sanitize=all
  "@${CMAKE_CURRENT_BINARY_DIR}/recorder_filter.options"
  "LINKER:--version-script=${recorder_exports}")
set_target_properties(kerntap_filter PROPERTIES
  LINK_DEPENDS "${recorder_exports}" EXPORT_COMPILE_COMMANDS OFF)
kerntap_place(kerntap_filter ${KERNTAP_PRIVATE_DIR})

# Builds the folder taps/`name`, and any further folders that are given, into a tap.
function(kerntap_add_tap name)
  kerntap_sources(sources taps/${name} ${ARGN})
  add_library(kerntap_${name} MODULE ${sources})
  target_link_libraries(kerntap_${name} PRIVATE
    kerntap_filter kerntap_hook $<TARGET_NAME_IF_EXISTS:kerntap_${name}_headers>)
  # glibc's loader copies a run path to the heap, and compares `ORIGIN` there a vector at a time.
  # Valgrind would report that as a read past the copy's end. The slashes, which the loader drops
  # later, make the copy long enough.
  string(REPEAT "/" 64 padding)
  set_target_properties(kerntap_${name} PROPERTIES
    INSTALL_RPATH "$ORIGIN${padding}" BUILD_WITH_INSTALL_RPATH ON)
  kerntap_precompile(kerntap_${name})
  kerntap_make_injectable(kerntap_${name} "${CMAKE_CURRENT_SOURCE_DIR}/taps/${name}/exports.map")
  kerntap_place(kerntap_${name} ${KERNTAP_PRIVATE_DIR})
endfunction()

kerntap_add_tap(takeover)
kerntap_add_tap(nvrtc)
kerntap_add_tap(blas)
target_compile_options(kerntap_blas PRIVATE -ftls-model=initial-exec)
kerntap_add_tap(nccl)

# PyTorch's exceptions pass through this tap's frames, so it must use the same unwinder.
kerntap_add_tap(pytorch)
get_target_property(options kerntap_pytorch LINK_OPTIONS)
list(REMOVE_ITEM options -static-libgcc)
set_target_properties(kerntap_pytorch PROPERTIES LINK_OPTIONS "${options}")

# It links to nothing, and is optimized in every build so that it calls no helper of the compiler's.
add_library(kerntap_watcher MODULE taps/watcher/watcher.cpp)
target_include_directories(kerntap_watcher PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(kerntap_watcher PRIVATE
  -O2 -fno-builtin -fno-exceptions -fno-stack-protector -fno-sanitize=all
  -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(kerntap_watcher PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/taps/watcher/exports.map")
kerntap_place(kerntap_watcher ${KERNTAP_PRIVATE_DIR})

# The taps write captures, and the command reads them.
find_library(KERNTAP_ZSTD NAMES libzstd.a zstd REQUIRED)
find_path(KERNTAP_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(kerntap_blocks STATIC format/captures/blocks.cpp)
target_include_directories(kerntap_blocks PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(kerntap_blocks SYSTEM PRIVATE ${KERNTAP_XXHASH_INCLUDE_DIR})
target_link_libraries(kerntap_blocks PRIVATE ${KERNTAP_ZSTD} Threads::Threads)

if(KERNTAP_HAS_OPENCL)
  kerntap_add_tap(opencl probes)
  target_link_libraries(kerntap_opencl PRIVATE kerntap_blocks)
endif()

if(KERNTAP_HAS_CUDA)
  kerntap_add_tap(cuda probes)
  target_link_libraries(kerntap_cuda PRIVATE kerntap_blocks)
endif()
