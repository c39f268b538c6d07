// Short forms of the driver calls and CUPTI records that the scenarios play to the real tap.
#pragma once

#include <dlfcn.h>

#include <array>
#include <vector>

#include "fake_cuda/fake.hpp"
#include "programs/scenario.hpp"

namespace test {

// Each lists the scenarios of one file in this folder.
std::vector<Scenario> dump_scenarios();
std::vector<Scenario> fault_scenarios();
std::vector<Scenario> host_call_scenarios();
std::vector<Scenario> launch_scenarios();
std::vector<Scenario> load_scenarios();
std::vector<Scenario> long_run_scenarios();
std::vector<Scenario> memory_scenarios();
std::vector<Scenario> other_tool_scenarios();

inline fake::Kernel mark{.symbol = "_Z4marki"};
inline fake::Stream first{.id = 13};
inline fake::Stream second{.id = 14};

template <typename Handle, typename Object>
Handle handle(Object& object) {
  return reinterpret_cast<Handle>(&object);
}

inline void start_driver() {
  require(cuInit(0) == CUDA_SUCCESS);
}

/// Calls a function whose first two parameters are a new handle and what it is made from. A third
/// one is a kernel's name.
inline void make_handle(const char* function, const void* made, const void* source) {
  const std::array<const void*, 3> parameters = {static_cast<const void*>(&made), source,
                                                 mark.symbol};
  fake::call(function, &parameters);
}

inline cuLaunchKernel_params launch_of(fake::Kernel& kernel, fake::Stream& stream) {
  return {handle<CUfunction>(kernel), 2, 3, 4, 32, 1, 1, 64, handle<CUstream>(stream)};
}

inline uint32_t launch(int tag, fake::Stream& stream = first, fake::Kernel& kernel = mark,
                       CUresult result = CUDA_SUCCESS, void (*inside)() = nullptr) {
  std::vector<void*> parameters(kernel.parameter_count, &tag);
  cuLaunchKernel_params call = launch_of(kernel, stream);
  call.kernelParams = parameters.data();
  return fake::call("cuLaunchKernel", &call, result, inside);
}

inline void synchronize(fake::Stream& stream, CUresult result) {
  const cuStreamSynchronize_params wait{handle<CUstream>(stream)};
  fake::call("cuStreamSynchronize", &wait, result);
}

template <typename Record>
void deliver(Record record, uint32_t correlation, uint64_t duration_ns) {
  record.correlationId = correlation;
  record.streamId = first.number_in_records();
  record.start = duration_ns != 0 ? static_cast<uint64_t>(wall_clock_ns()) : 0;
  record.end = record.start + duration_ns;
  fake::add_record(&record, sizeof record);
}

inline void complete(uint32_t correlation, uint64_t duration_ns, uint64_t node = 0) {
  deliver(CUpti_ActivityKernel9{.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                .registersPerThread = 16,
                                .gridX = 9,
                                .gridY = 1,
                                .gridZ = 1,
                                .name = mark.symbol,
                                .graphNodeId = node},
          correlation, duration_ns);
}

}  // namespace test
