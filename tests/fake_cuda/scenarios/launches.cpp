// Launches, copies and graphs that run as they should.
#include <array>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

/// Records out of order, one untimed, none for a refused launch, and one with no call.
void outcomes(Arguments /*arguments*/) {
  start_driver();
  const uint32_t early = launch(1);
  fake::skip_calls((1U << 16) - 1);  // The next id wants the same place in the tap's table.
  complete(launch(2), 200);
  complete(early, 100);
  complete(launch(3), 0);
  launch(4, first, mark, CUDA_ERROR_INVALID_VALUE);
  fake::drop_records(6);
  complete(0, 500);
}

void arguments_packed_and_reloaded(Arguments /*arguments*/) {
  start_driver();
  fake::Kernel kernel{.symbol = "_Z3oldii", .parameter_count = 2};
  std::array<int, 2> packed = {5, 6};
  size_t size = sizeof packed;
  std::array<void*, 5> extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed.data(),
                                CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  cuLaunchKernel_params call = launch_of(kernel, first);
  call.hStream = nullptr;
  call.extra = extra.data();
  fake::call("cuLaunchKernel_ptsz", &call);
  fake::call("cuModuleUnload", nullptr);
  kernel = {.symbol = "wide", .parameter_count = 40};
  launch(7, first, kernel);
}

void waits(Arguments /*arguments*/) {
  start_driver();
  int event = 0;
  const auto wait_for = [&event](fake::Stream& waiter, fake::Stream& source) {
    const cuEventRecord_params record{handle<CUevent>(event), handle<CUstream>(source)};
    const cuStreamWaitEvent_params wait{handle<CUstream>(waiter), handle<CUevent>(event)};
    fake::call("cuEventRecord", &record);
    fake::call("cuStreamWaitEvent", &wait);
  };
  launch(0);
  wait_for(second, first);
  launch(1);
  wait_for(second, first);
  launch(2, second, mark, CUDA_ERROR_INVALID_VALUE);
  launch(3, second);
  launch(4, second);
  fake::Stream relay{.id = 15};
  wait_for(relay, second);
  wait_for(first, relay);
  launch(5);
}

void transfers(Arguments /*arguments*/) {
  start_driver();
  const cuMemcpyAsync_params copy{.ByteCount = 4096, .hStream = handle<CUstream>(first)};
  deliver(CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                .bytes = 4096},
          fake::call("cuMemcpyAsync", &copy), 1000);
  const cuMemsetD32Async_params fill{.N = 25, .hStream = handle<CUstream>(first)};
  fake::call("cuMemsetD32Async", &fill);
}

/// Captures three launches, and replays them five times and then without the second. With an
/// argument, that last replay faults, which a "later" call tells of or the replay "itself".
void graph(Arguments arguments) {
  start_driver();
  static fake::Graph nodes;
  std::array<int, 3> tags = {1, 2, 3};
  std::array<void*, 3> pointers{};
  first.capturing = true;
  fake::call("cuStreamBeginCapture_v2", nullptr);
  for (size_t index = 0; index < tags.size(); ++index) {
    launch(tags.at(index));
    pointers.at(index) = &tags.at(index);
    nodes.push_back(
        {.kernel = {.func = handle<CUfunction>(mark), .kernelParams = &pointers.at(index)}});
  }
  first.capturing = false;
  fake::call("cuStreamEndCapture", nullptr);

  auto* executable = handle<CUgraphExec>(tags);
  const cuGraphInstantiateWithFlags_params instantiate{&executable, handle<CUgraph>(nodes)};
  fake::call("cuGraphInstantiateWithFlags", &instantiate, CUDA_SUCCESS, [] {
    uint64_t id = 100;
    for (fake::Node& node : nodes) {
      fake::clone_node(node, ++id);
    }
  });
  tags = {};  // The graph has its own copy.
  const cuGraphLaunch_params replay{executable, handle<CUstream>(first)};
  for (int pass = 0; pass < 5; ++pass) {
    const uint32_t correlation = fake::call("cuGraphLaunch", &replay);
    for (const uint64_t node : {103U, 101U, 102U}) {
      complete(correlation, node, node);
    }
  }
  const cuGraphNodeSetEnabled_params disable{executable, handle<CUgraphNode>(nodes[1]), 0};
  fake::call("cuGraphNodeSetEnabled", &disable);
  first.halted = !arguments.empty();
  if (first.halted && std::string_view(arguments[0]) == "itself") {
    const uint32_t correlation = fake::call("cuGraphLaunch", &replay, CUDA_ERROR_ILLEGAL_ADDRESS);
    complete(correlation, 0, 101);
    complete(correlation, 0, 103);
    return;
  }
  fake::call("cuGraphLaunch", &replay);
  if (first.halted) {
    launch(4);
    synchronize(first, CUDA_ERROR_ILLEGAL_ADDRESS);
  }
}

/// Launches 1 and 3 go into graphs, and 2 and 4 run.
void recaptures(Arguments /*arguments*/) {
  start_driver();
  int tag = 0;
  for (const char* begin : {"cuStreamBeginRecaptureToGraph", "cuStreamBeginCapture_v2"}) {
    first.capturing = true;
    fake::call(begin, nullptr);
    launch(++tag);
    first.capturing = false;
    fake::call("cuStreamEndCapture", nullptr);
    launch(++tag);
  }
}

/// Launch 1 is plain, 2 is cooperative by its function, and 3 by an attribute. Launch 4 has that
/// attribute turned off. The last two have the priority -5.
void attributes(Arguments /*arguments*/) {
  start_driver();
  launch(1);
  int tag = 2;
  void* parameter = &tag;
  const cuLaunchCooperativeKernel_params cooperative{.f = handle<CUfunction>(mark),
                                                     .hStream = handle<CUstream>(first),
                                                     .kernelParams = &parameter};
  fake::call("cuLaunchCooperativeKernel", &cooperative);
  for (tag = 3; tag <= 4; ++tag) {
    std::array<CUlaunchAttribute, 2> given = {
        {{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = tag == 3 ? 1 : 0}},
         {.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value = {.priority = -5}}}};
    const CUlaunchConfig config{
        .hStream = handle<CUstream>(first), .attrs = given.data(), .numAttrs = 2};
    const cuLaunchKernelEx_params call{&config, handle<CUfunction>(mark), &parameter};
    fake::call("cuLaunchKernelEx", &call);
  }
}

}  // namespace

std::vector<Scenario> launch_scenarios() {
  return {{"attributes", attributes},
          {"outcomes", outcomes},
          {"arguments", arguments_packed_and_reloaded},
          {"waits", waits},
          {"transfers", transfers},
          {"graph", graph},
          {"recaptures", recaptures}};
}

}  // namespace test
