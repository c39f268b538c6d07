// Programs that use NVTX, or that profile themselves with CUPTI.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

void ranges(Arguments /*arguments*/) {
  std::printf("%d\n", nvtxRangePushW(L"étape"));
  start_driver();
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t inner{
      .version = NVTX_VERSION, .size = sizeof inner, .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  inner.message.registered = nvtxDomainRegisterStringA(domain, "inner");
  nvtxDomainRangePushEx(domain, &inner);
  launch(0);
  nvtxRangePop();
  nvtxRangePop();
  launch(1);
  nvtxDomainRangePop(domain);
  launch(2);
}

/// As XLA does, this opens a range around each launch, and around each node that it adds to a
/// graph.
void xla_operations(Arguments /*arguments*/) {
  start_driver();
  nvtxRangePushA(
      "Thunk:#name=jit(f)/ij,jk->ik/dot_general,hlo_op=custom-call.8,unique_hlo_op_id=4#");
  launch(0);
  nvtxRangePop();
  launch(1);

  nvtxRangePushA("Thunk:#hlo_op=command_buffer#");
  int tag = 2;
  void* pointer = &tag;
  fake::Graph nodes(2, {.kernel = {.func = handle<CUfunction>(mark), .kernelParams = &pointer}});
  for (size_t index = 0; index < nodes.size(); ++index) {
    nvtxRangePushA(index == 0 ? "Thunk:#name=jit(f),hlo_op=fusion#" : "Thunk:#hlo_op=copy.1#");
    make_handle("cuGraphAddKernelNode_v2", &nodes[index], &nodes);
    nvtxRangePop();
  }
  auto* executable = handle<CUgraphExec>(tag);
  const cuGraphInstantiateWithFlags_params instantiate{&executable, handle<CUgraph>(nodes)};
  fake::call("cuGraphInstantiateWithFlags", &instantiate);
  const cuGraphLaunch_params replay{executable, handle<CUstream>(first)};
  fake::call("cuGraphLaunch", &replay);
  nvtxRangePop();
}

/// Subscribes "before" CUDA starts or after: "linked", through "dlsym", or through the copy of
/// CUPTI at the path given.
void own_profiler(Arguments arguments) {
  const std::string_view how = arguments[0];
  if (how != "before") {
    start_driver();
    complete(launch(1), 100);
  }
  void* found = nullptr;
  if (how != "before" && how != "linked") {
    found = dlsym(how == "dlsym" ? RTLD_DEFAULT : dlopen(arguments[0], RTLD_NOW), "cuptiSubscribe");
  }
  const auto subscribe =
      found != nullptr ? reinterpret_cast<decltype(&cuptiSubscribe)>(found) : cuptiSubscribe;
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  require(subscribe(&subscriber, ignore, nullptr) == CUPTI_SUCCESS);
  start_driver();
  launch(2);
}

void own_v2_profiler(Arguments /*arguments*/) {
  start_driver();
  complete(launch(1), 100);
  require(fake::enable_with_v2() == CUPTI_SUCCESS);
  launch(2);
}

}  // namespace

std::vector<Scenario> other_tool_scenarios() {
  return {{"ranges", ranges},
          {"xla_operations", xla_operations},
          {"own_profiler", own_profiler},
          {"own_v2_profiler", own_v2_profiler}};
}

}  // namespace test
