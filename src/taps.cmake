# What the command loads into a traced program.

configure_file(record/tsan.supp "${PROJECT_BINARY_DIR}/${KERNTAP_PRIVATE_DIR}/tsan.supp" COPYONLY)
install(FILES record/tsan.supp DESTINATION ${KERNTAP_PRIVATE_DIR})

kerntap_sources(sources taps/hook)
add_library(kerntap_hook STATIC ${sources})
target_include_directories(kerntap_hook PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

function(kerntap_add_tap name)
  kerntap_sources(sources taps/${name})
  list(FILTER sources EXCLUDE REGEX "/watcher.cpp$")
  add_library(kerntap_${name} MODULE ${sources})
  target_link_libraries(kerntap_${name} PRIVATE
    kerntap_trace kerntap_hook $<TARGET_NAME_IF_EXISTS:kerntap_${name}_headers>)
  # glibc's loader copies a run path to the heap, and compares `ORIGIN` there a vector at a time.
  # Valgrind would report that as a read past the copy's end. The slashes, which the loader drops
  # later, make the copy long enough.
  string(REPEAT "/" 64 padding)
  set_target_properties(kerntap_${name} PROPERTIES
    INSTALL_RPATH "$ORIGIN/..${padding}" BUILD_WITH_INSTALL_RPATH ON)
  kerntap_precompile(kerntap_${name})
  kerntap_make_injectable(kerntap_${name} taps/${name}/exports.map)
  kerntap_place(kerntap_${name} ${KERNTAP_PRIVATE_DIR})
endfunction()

kerntap_add_tap(blas)
target_compile_options(kerntap_blas PRIVATE -ftls-model=initial-exec)

# It links to nothing, and is optimized in every build so that it calls no helper of the compiler's.
add_library(kerntap_watcher MODULE taps/blas/watcher.cpp)
target_include_directories(kerntap_watcher PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(kerntap_watcher PRIVATE
  -O2 -fno-builtin -fno-exceptions -fno-stack-protector -fno-sanitize=all
  -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(kerntap_watcher PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/taps/blas/watcher.map")
kerntap_place(kerntap_watcher ${KERNTAP_PRIVATE_DIR})

if(KERNTAP_HAS_OPENCL)
  kerntap_add_tap(opencl)
endif()

if(KERNTAP_HAS_CUDA)
  kerntap_add_tap(cuda)
endif()
