// Calls in which the host waits or works. The tests find a call's line by the comment on it.
#include <unistd.h>
#include <string>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

void take_a_while() {
  usleep(2000);
}

void copy_to(void* host) {
  const cuMemcpyDtoHAsync_v2_params copy{host, 0x10000, 64, handle<CUstream>(first)};
  fake::call("cuMemcpyDtoHAsync_v2", &copy);
}

void host_calls(Arguments /*arguments*/) {
  start_driver();
  CUdeviceptr address = 0x10000;
  const cuMemAlloc_v2_params allocation{&address, 4096};
  fake::call("cuMemAlloc_v2", &allocation, CUDA_ERROR_INVALID_VALUE);
  launch(1);
  const cuStreamSynchronize_params wait{handle<CUstream>(first)};
  fake::call("cuStreamSynchronize", &wait, CUDA_SUCCESS, take_a_while);  // wait
  launch(2);

  int tag = 3;
  void* parameter = &tag;
  cuLaunchKernel_params slow = launch_of(mark, first);
  slow.kernelParams = &parameter;
  fake::call("cuLaunchKernel", &slow, CUDA_SUCCESS, take_a_while);

  copy_to(&tag);
  copy_to(fake::kPinned);

  // One poll is no wait, however long it takes.
  fake::call("cuStreamQuery", &wait, CUDA_ERROR_NOT_READY, take_a_while);
  launch(4);
  for (int poll = 0; poll < 2000; ++poll) {
    fake::call("cuStreamQuery", &wait, CUDA_ERROR_NOT_READY);  // poll
  }
  launch(5);

  int module = 0;
  make_handle("cuModuleLoadData", &module, ".version 7.0");
}

/// Waits for each of that many launches.
void many_waits(Arguments arguments) {
  start_driver();
  for (int tag = 1; tag <= std::stoi(arguments[0]); ++tag) {
    complete(launch(tag), 100);
    synchronize(first, CUDA_SUCCESS);
  }
}

}  // namespace

std::vector<Scenario> host_call_scenarios() {
  return {{"host_calls", host_calls}, {"many_waits", many_waits}};
}

}  // namespace test
