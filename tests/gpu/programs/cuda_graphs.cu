// Scenarios for graphs.
#include <array>

#include "gpu/programs/check.hpp"

__global__ void first(int /*tag*/) {}
__global__ void second(int /*tag*/) {}
__global__ void third(int /*tag*/) {}

#if CUDART_VERSION >= 13000
__global__ void count_to_three(int* count, cudaGraphConditionalHandle again) {
  cudaGraphSetConditional(again, ++*count < 3 ? 1 : 0);
}
#endif

namespace test {
namespace {

/// The three kernels in a row, with the tags after `base`.
cudaGraph_t capture_chain(cudaStream_t stream, int base) {
  return graph_of(stream, [=] {
    first<<<1, 1, 0, stream>>>(base + 1);
    second<<<2, 1, 0, stream>>>(base + 2);
    third<<<3, 1, 0, stream>>>(base + 3);
  });
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0));
  return executable;
}

void replays(Arguments arguments) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = capture_chain(stream, 0);
  cudaGraphExec_t executable = instantiate(graph);
  check(cudaGraphDestroy(graph));
  for (long replay = 0; replay < number(arguments[0]); ++replay) {
    check(cudaGraphLaunch(executable, stream));
  }
  check(cudaGraphExecDestroy(executable));
  check(cudaDeviceSynchronize());
}

void changes(Arguments /*arguments*/) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = capture_chain(stream, 0);
  cudaGraphExec_t executable = instantiate(graph);
  cudaGraphExecUpdateResultInfo result{};
  check(cudaGraphExecUpdate(executable, capture_chain(stream, 10), &result));
  check(cudaGraphLaunch(executable, stream));

  std::array<cudaGraphNode_t, 3> nodes{};
  size_t count = nodes.size();
  check(cudaGraphGetNodes(graph, nodes.data(), &count));
  int tag = 21;
  std::array<void*, 1> parameters = {&tag};
  const cudaKernelNodeParams changed = {
      reinterpret_cast<void*>(first), 7, 1, 0, parameters.data(), nullptr};
  check(cudaGraphExecKernelNodeSetParams(executable, nodes[0], &changed));
  check(cudaGraphNodeSetEnabled(executable, nodes[1], 0));
  check(cudaGraphLaunch(executable, stream));
  check(cudaDeviceSynchronize());
}

/// A fork and a join across two captured streams, a fill, a copy, and a child graph after them.
void branches(Arguments /*arguments*/) {
  cudaStream_t stream = new_stream();
  cudaStream_t side = new_stream();
  char* memory = allocate<char>(1024);
  cudaGraph_t graph = graph_of(stream, [=] {
    first<<<1, 1, 0, stream>>>(1);
    wait_for(side, stream);
    check(cudaMemsetAsync(memory, 0, 256, stream));
    second<<<1, 1, 0, side>>>(2);
    wait_for(stream, side);
    check(cudaMemcpyAsync(memory + 512, memory, 128, cudaMemcpyDeviceToDevice, stream));
  });
  std::array<cudaGraphNode_t, 4> nodes{};
  size_t count = nodes.size();
  check(cudaGraphGetNodes(graph, nodes.data(), &count));
  cudaGraphNode_t child = nullptr;
  check(cudaGraphAddChildGraphNode(&child, graph, &nodes[3], 1, capture_chain(side, 10)));
  check(cudaGraphLaunch(instantiate(graph), stream));
  wait_for(side, stream);
  third<<<1, 1, 0, side>>>(99);
  check(cudaDeviceSynchronize());
}

void loop(Arguments /*arguments*/) {
#if CUDART_VERSION >= 13000
  cudaStream_t stream = new_stream();
  int* count = allocate<int>(1);
  check(cudaMemsetAsync(count, 0, sizeof *count, stream));
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams node = {cudaGraphNodeTypeConditional};
  check(cudaGraphConditionalHandleCreate(&node.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault));
  node.conditional.type = cudaGraphCondTypeWhile;
  node.conditional.size = 1;
  cudaGraphNode_t added = nullptr;
  check(cudaGraphAddNode(&added, graph, nullptr, nullptr, 0, &node));
  check(cudaStreamBeginCaptureToGraph(stream, node.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  count_to_three<<<1, 1, 0, stream>>>(count, node.conditional.handle);
  check(cudaStreamEndCapture(stream, nullptr));
  check(cudaGraphLaunch(instantiate(graph), stream));
  check(cudaDeviceSynchronize());
#else
  std::puts("unsupported");
#endif
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(
      argc, argv,
      {{"replays", replays}, {"changes", changes}, {"branches", branches}, {"loop", loop}});
}
