// Launches that fault or hang, and the calls through which a program learns of it.
#include <unistd.h>
#include <csignal>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

/// Launches 1 to 30, with a wait after 10. The 23rd "faults", or "hangs" until a line comes in.
/// With "and", launch 0 is running on another stream.
void stops(Arguments arguments) {
  start_driver();
  if (arguments.size() > 1) {
    second.halted = true;
    launch(0, second);
  }
  for (int tag = 1; tag <= 30; ++tag) {
    first.halted = tag >= 23;
    launch(tag);
    if (tag == 10) {
      synchronize(first, CUDA_SUCCESS);
    }
  }
  if (std::string_view(arguments[0]) == "hangs") {
    std::printf("%d\n", getpid());
    std::getchar();
  }
  launch(31, first, mark, CUDA_ERROR_ILLEGAL_ADDRESS);
  synchronize(first, CUDA_ERROR_ILLEGAL_ADDRESS);
}

/// Launch 2 never ends. It is behind a "host function", or its fault shows at a "load", or the
/// program "aborts" for an error that the tap does not see.
void second_stops(Arguments arguments) {
  const std::string_view how = arguments[0];
  start_driver();
  launch(1);
  first.halted = true;
  if (const cuLaunchHostFunc_params call{handle<CUstream>(first)}; how == "host function") {
    fake::call("cuLaunchHostFunc", &call);
  }
  launch(2);
  if (how == "aborts") {
    std::abort();
  }
  const cuModuleLoadData_params load{};
  fake::call("cuModuleLoadData", &load, CUDA_ERROR_ILLEGAL_ADDRESS);
}

/// Launch 1 never ends, and a call of the named function comes after it. The driver has "taken" or
/// "refused" that call, or the call "tells" of the fault. If it was "awaited", it came first, and
/// the program waited for the device. With "two contexts", that may have been another device.
void beside_call(Arguments arguments) {
  const std::string_view how = arguments[1];
  start_driver();
  if (how == "two contexts") {
    second.device = 1;
    synchronize(second, CUDA_SUCCESS);
  }
  const bool awaited = how == "awaited" || how == "two contexts";
  if (awaited) {
    fake::call(arguments[0], nullptr);
    fake::call("cuCtxSynchronize", nullptr);
  }
  first.halted = true;
  launch(1);
  if (!awaited) {
    const CUresult unless_taken =
        how == "refused" ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_ILLEGAL_ADDRESS;
    fake::call(arguments[0], nullptr, how == "taken" ? CUDA_SUCCESS : unless_taken);
  }
  synchronize(first, CUDA_ERROR_ILLEGAL_ADDRESS);
}

/// Launch 1 never ends, and a wait returns the error with the given number.
void wait_fails(Arguments arguments) {
  start_driver();
  first.halted = true;
  launch(1);
  synchronize(first, static_cast<CUresult>(number(arguments[0])));
}

/// An event stands for launch 1, until launch 2 records it through the attribute with the given
/// number. Launch 3 waits for it, and never ends.
void early_event(Arguments arguments) {
  start_driver();
  int event = 0;
  launch(1);
  const cuEventRecord_params record{handle<CUevent>(event), handle<CUstream>(first)};
  fake::call("cuEventRecord", &record);
  CUlaunchAttribute attribute{.id = static_cast<CUlaunchAttributeID>(number(arguments[0]))};
  attribute.value.programmaticEvent.event = handle<CUevent>(event);
  const CUlaunchConfig config{
      .hStream = handle<CUstream>(first), .attrs = &attribute, .numAttrs = 1};
  int tag = 2;
  void* parameter = &tag;
  const cuLaunchKernelEx_params with_event{&config, handle<CUfunction>(mark), &parameter};
  fake::call("cuLaunchKernelEx", &with_event);
  const cuStreamWaitEvent_params wait{handle<CUstream>(second), handle<CUevent>(event)};
  fake::call("cuStreamWaitEvent", &wait);
  second.halted = true;
  launch(3, second);
  synchronize(second, CUDA_ERROR_ILLEGAL_ADDRESS);
}

/// For 1.5 s only markers show progress. Then launch 16 hangs until a line comes in.
void slows(Arguments /*arguments*/) {
  start_driver();
  for (int tag = 1; tag <= 16; ++tag) {
    usleep(100'000);
    first.halted = tag == 16;
    launch(tag);
  }
  std::getchar();
}

/// What the driver does under CUDA_LAUNCH_BLOCKING=1 when the third launch faults.
void blocking(Arguments /*arguments*/) {
  start_driver();
  for (int tag = 1; tag <= 4; ++tag) {
    const uint32_t call =
        launch(tag, first, mark, tag < 3 ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS);
    if (tag <= 3) {
      complete(call, 0);
    }
  }
}

/// Launch 1 faults, and the copy that waits for it tells of that.
void copy_tells(Arguments /*arguments*/) {
  start_driver();
  first.halted = true;
  complete(launch(1), 0);
  const cuMemcpyAsync_params copy{.ByteCount = 4, .hStream = handle<CUstream>(first)};
  deliver(CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .bytes = 4},
          fake::call("cuMemcpyAsync", &copy, CUDA_ERROR_ILLEGAL_ADDRESS), 0);
}

void killed_inside_a_call(Arguments /*arguments*/) {
  start_driver();
  const cuLaunchKernel_params call = launch_of(mark, first);
  fake::call("cuLaunchKernel", &call, CUDA_SUCCESS, [] { std::raise(SIGKILL); });
}

}  // namespace

std::vector<Scenario> fault_scenarios() {
  return {
      {"stops", stops},           {"second_stops", second_stops}, {"beside_call", beside_call},
      {"wait_fails", wait_fails}, {"early_event", early_event},   {"slows", slows},
      {"blocking", blocking},     {"copy_tells", copy_tells},     {"killed", killed_inside_a_call}};
}

}  // namespace test
