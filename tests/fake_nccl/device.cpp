// A GPU for the fake NCCL. It plays the driver's calls and CUPTI's records to the real CUDA tap.
#include "fake_cuda/scenarios/player.hpp"

namespace {

using test::handle;

fake::Kernel nccl_kernel{.symbol = "_Z21ncclDevKernel_Generici"};
std::array<fake::Stream, 4> streams = {{{.id = 13}, {.id = 14}, {.id = 15}, {.id = 16}}};
fake::Graph nodes;
int tag = 0;
void* tag_address = &tag;

void launch_kernel(fake::Kernel& kernel, fake::Stream& stream, int64_t duration_ns) {
  if (stream.capturing) {
    nodes.push_back({.kernel = {.func = handle<CUfunction>(kernel), .kernelParams = &tag_address}});
    stream.last_node = handle<CUgraphNode>(nodes.back());
  }
  const uint32_t correlation = test::launch(tag, stream, kernel);
  if (!stream.capturing && duration_ns >= 0) {
    test::first.id = stream.id;  // The record names that stream.
    test::complete(correlation, static_cast<uint64_t>(duration_ns));
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void device_start() {
  test::start_driver();
  nodes.reserve(16);  // A node's handle is its address.
}

void* device_stream(size_t index) {
  return &streams.at(index);
}

/// A launch with a negative duration never ends.
void device_launch_for_nccl(fake::Stream* stream, bool is_copy, int64_t duration_ns) {
  if (!is_copy) {
    launch_kernel(nccl_kernel, *stream, duration_ns);
    return;
  }
  const cuMemcpyAsync_params copy{.ByteCount = 4, .hStream = handle<CUstream>(*stream)};
  test::deliver(CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY},
                fake::call("cuMemcpyAsync", &copy), static_cast<uint64_t>(duration_ns));
}

void device_launch_own(fake::Stream* stream) {
  launch_kernel(test::mark, *stream, 100);
}

void device_begin_capture(fake::Stream* stream) {
  stream->capturing = true;
  fake::call("cuStreamBeginCapture_v2", nullptr);
}

void device_end_capture(fake::Stream* stream) {
  stream->capturing = false;
  fake::call("cuStreamEndCapture", nullptr);
  auto* executable = handle<CUgraphExec>(tag);
  const cuGraphInstantiateWithFlags_params instantiate{&executable, handle<CUgraph>(nodes)};
  fake::call("cuGraphInstantiateWithFlags", &instantiate, CUDA_SUCCESS, [] {
    for (size_t index = 0; index < nodes.size(); ++index) {
      fake::clone_node(nodes[index], index + 1);
    }
  });
}

void device_replay(fake::Stream* stream, uint64_t duration_ns) {
  const cuGraphLaunch_params replay{handle<CUgraphExec>(tag), handle<CUstream>(*stream)};
  const uint32_t correlation = fake::call("cuGraphLaunch", &replay);
  for (size_t index = 0; index < nodes.size(); ++index) {
    test::complete(correlation, duration_ns, index + 1);
  }
}
}
#pragma GCC visibility pop
