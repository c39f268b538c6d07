// Programs with more launches than lie between two progress markers, as light mode is made for.
#include <poll.h>
#include <unistd.h>

#include <deque>
#include <string>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

fake::Kernel other{.symbol = "_Z5otheri"};

bool has_input() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) > 0;
}

/// Every fourth launch is of another kernel. None finishes from the tag `stuck` on, unless that is
/// 0.
void launch_many(long count, long stuck, fake::Stream& stream = first) {
  static fake::Stream* halting = nullptr;
  halting = &stream;
  const auto halt = [] { halting->halted = true; };
  for (int tag = 1; tag <= count; ++tag) {
    launch(tag, stream, tag % 4 == 0 ? other : mark, CUDA_SUCCESS, tag == stuck ? +halt : nullptr);
  }
}

/// many COUNT [FAULTING]
void many(Arguments arguments) {
  start_driver();
  const long faulting = arguments.size() > 1 ? number(arguments[1]) : 0;
  launch_many(number(arguments[0]), faulting);
  synchronize(first, faulting != 0 ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS);
}

/// Launches that many different kernels.
void many_kernels(Arguments arguments) {
  start_driver();
  std::deque<std::string> symbols;
  std::deque<fake::Kernel> kernels;
  for (int index = 0; index < number(arguments[0]); ++index) {
    // Its symbol says that it takes an int.
    const std::string name = "kernel" + std::to_string(index);
    kernels.push_back(
        {.symbol = symbols.emplace_back("_Z" + std::to_string(name.size()) + name + 'i').c_str()});
    launch(index, first, kernels.back());
  }
}

/// Launch 100 of 300 faults. A second stream has launches that wait for the last of those.
void waiter_behind_fault(Arguments /*arguments*/) {
  start_driver();
  launch_many(300, 100);
  int event = 0;
  const cuEventRecord_params record{handle<CUevent>(event), handle<CUstream>(first)};
  const cuStreamWaitEvent_params wait{handle<CUstream>(second), handle<CUevent>(event)};
  fake::call("cuEventRecord", &record);
  fake::call("cuStreamWaitEvent", &wait);
  launch_many(10, 1, second);
  synchronize(second, CUDA_ERROR_ILLEGAL_ADDRESS);
}

/// After COUNT launches, of which those from STUCK on never finish, the program "waits", "polls" or
/// "sleeps" until a line comes in. If it "works", it keeps another stream busy meanwhile.
void stands(Arguments arguments) {
  start_driver();
  launch_many(number(arguments[0]), number(arguments[1]));
  std::puts("issued");
  std::fflush(stdout);
  const std::string_view how = arguments[2];
  const cuStreamSynchronize_params wait{handle<CUstream>(how == "works" ? second : first)};
  if (how == "waits") {
    fake::call("cuStreamSynchronize", &wait, CUDA_SUCCESS, [] { std::getchar(); });
    return;
  }
  while (!has_input()) {
    if (how == "works") {
      launch(0, second);
      fake::call("cuStreamSynchronize", &wait, CUDA_SUCCESS, [] { usleep(20'000); });
    } else if (how == "polls") {
      fake::call("cuStreamQuery", &wait, CUDA_ERROR_NOT_READY);
    }
    usleep(100);
  }
}

/// Steps of ten launches and a wait, until a line comes in. It prints how many there were, and how
/// many of them ran with CUPTI's records on.
void job(Arguments /*arguments*/) {
  start_driver();
  int steps = 0;
  int timed_steps = 0;
  for (; !has_input(); ++steps) {
    for (int tag = 1; tag <= 10; ++tag) {
      complete(launch(tag, first, tag == 10 ? other : mark), 100);
    }
    synchronize(first, CUDA_SUCCESS);
    timed_steps += fake::has_records_on() ? 1 : 0;
    usleep(2000);
    if (steps == 20) {
      std::puts("running");
      std::fflush(stdout);
    }
  }
  std::printf("%d %d %d\n", steps, timed_steps, fake::has_records_on() ? 1 : 0);
}

/// Issues 100 steps, of which each takes the device 3 ms, and waits only after every so many. It
/// prints the nanoseconds that a step took.
void runs_ahead(Arguments arguments) {
  start_driver();
  static const long between_waits = number(arguments[0]);
  const cuStreamSynchronize_params wait{handle<CUstream>(first)};
  launch(0);
  const int64_t begin_ns = wall_clock_ns();
  for (int step = 1; step <= 100; ++step) {
    launch_many(4, 0);
    if (step % between_waits == 0) {
      fake::call("cuStreamSynchronize", &wait, CUDA_SUCCESS,
                 [] { usleep(static_cast<useconds_t>(3000 * between_waits)); });
    }
  }
  std::printf("%ld\n", (wall_clock_ns() - begin_ns) / 100);
}

/// It calls the driver as a program that is linked to it does.
void linked(Arguments /*arguments*/) {
  start_driver();
  int tag = 7;
  void* parameter = &tag;
  require(cuLaunchKernel(handle<CUfunction>(mark), 2, 3, 4, 32, 1, 1, 64, handle<CUstream>(first),
                         &parameter, nullptr) == CUDA_SUCCESS);
}

}  // namespace

std::vector<Scenario> long_run_scenarios() {
  return {{"many", many},
          {"many_kernels", many_kernels},
          {"waiter_behind_fault", waiter_behind_fault},
          {"stands", stands},
          {"job", job},
          {"runs_ahead", runs_ahead},
          {"linked", linked}};
}

}  // namespace test
