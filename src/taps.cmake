# What the command loads into a traced program.

configure_file(record/tsan.supp "${PROJECT_BINARY_DIR}/${KERNTAP_PRIVATE_DIR}/tsan.supp" COPYONLY)
install(FILES record/tsan.supp DESTINATION ${KERNTAP_PRIVATE_DIR})

add_library(kerntap_hook STATIC taps/hook/loaded_object.cpp taps/hook/redirect.cpp)
target_include_directories(kerntap_hook PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

function(kerntap_add_tap name)
  add_library(kerntap_${name} MODULE ${ARGN})
  target_link_libraries(kerntap_${name} PRIVATE
    kerntap_trace kerntap_hook $<TARGET_NAME_IF_EXISTS:kerntap_${name}_headers>)
  set_target_properties(kerntap_${name} PROPERTIES
    INSTALL_RPATH "$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON)
  kerntap_make_injectable(kerntap_${name} taps/${name}/exports.map)
  kerntap_place(kerntap_${name} ${KERNTAP_PRIVATE_DIR})
endfunction()

kerntap_add_tap(blas
  taps/blas/calls.cpp
  taps/blas/cublas.cpp
  taps/blas/lapack_routines.cpp
  taps/blas/libraries.cpp
  taps/blas/routines.cpp
  taps/blas/signature.cpp
  taps/blas/symbol_name.cpp
  taps/blas/trampoline.S)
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
  kerntap_add_tap(opencl
    taps/opencl/builds.cpp
    taps/opencl/device.cpp
    taps/opencl/driver_entry.cpp
    taps/opencl/dump_buffer.cpp
    taps/opencl/dump_include.cpp
    taps/opencl/dumps.cpp
    taps/opencl/enqueue.cpp
    taps/opencl/error_name.cpp
    taps/opencl/events.cpp
    taps/opencl/faults.cpp
    taps/opencl/in_flight.cpp
    taps/opencl/kernel.cpp
    taps/opencl/launches.cpp
    taps/opencl/layer.cpp
    taps/opencl/memory.cpp
    taps/opencl/queue.cpp
    taps/opencl/routes.cpp
    taps/opencl/transfers.cpp
    taps/opencl/twin_cache.cpp
    taps/opencl/twins.cpp)
endif()

if(KERNTAP_HAS_CUDA)
  kerntap_add_tap(cuda
    taps/cuda/activity.cpp
    taps/cuda/api.cpp
    taps/cuda/calls.cpp
    taps/cuda/devices.cpp
    taps/cuda/dump_buffer.cpp
    taps/cuda/dumps.cpp
    taps/cuda/events.cpp
    taps/cuda/executable_graph.cpp
    taps/cuda/find_cupti.cpp
    taps/cuda/flusher.cpp
    taps/cuda/give_way.cpp
    taps/cuda/graph_plan.cpp
    taps/cuda/graphs.cpp
    taps/cuda/injection.cpp
    taps/cuda/issue.cpp
    taps/cuda/kernels.cpp
    taps/cuda/launch_calls.cpp
    taps/cuda/markers.cpp
    taps/cuda/memory.cpp
    taps/cuda/nvtx.cpp
    taps/cuda/pending.cpp
    taps/cuda/record_buffers.cpp
    taps/cuda/streams.cpp
    taps/cuda/transfers.cpp
    taps/cuda/unseen.cpp
    taps/cuda/waits.cpp
    taps/cuda/work.cpp)
endif()
