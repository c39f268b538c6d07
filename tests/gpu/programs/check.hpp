// Short forms of CUDA calls for test programs. Any error ends the program.
#pragma once

#include <cuda_runtime.h>

#include "programs/scenario.hpp"

namespace test {

/// Takes the runtime's statuses and the driver's.
template <typename Status>
void check(Status status, std::source_location where = std::source_location::current()) {
  require(status == Status{}, status, where);
}

template <typename T>
T* allocate(size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

template <typename Issue>
cudaGraph_t graph_of(cudaStream_t stream, Issue issue) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  issue();
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

inline void wait_for(cudaStream_t waiter, cudaStream_t source) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  check(cudaEventRecord(event, source));
  check(cudaStreamWaitEvent(waiter, event));
  check(cudaEventDestroy(event));
}

}  // namespace test
