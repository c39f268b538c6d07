// Programs of the kernel runtime, for tests that need a process of their own. The first argument
// after the scenario is a device, as test::find_device takes it.
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <iterator>
#include <thread>

#include "compute/kernels.hpp"
#include "kerntap/trace.hpp"
#include "programs/scenario.hpp"

namespace test {
namespace {

kt::Device device_in(Arguments arguments) {
  const std::optional<kt::Device> device = find_device(arguments[0]);
  if (!device) {
    throw kt::Unavailable("the test's device is missing");
  }
  return *device;
}

void print_error(const std::function<void()>& call) {
  try {
    call();
    std::puts("fine");
  } catch (const kt::ComputeError& error) {
    std::puts(error.what());
  }
}

void choose(Arguments arguments) {
  const kt::Device device = kt::Device::open(arguments.empty() ? "" : arguments[0]);
  const auto x = device.buffer(std::array{2.0F});
  kernel_on(device, "saxpy").launch({.grid = {1}}, x, x, 3.0F, 1);
  std::cout << device.info().id << ' ' << x.to_vector().at(0) << '\n';
}

/// Each launch's rounds are its tag. A second argument makes the first wait for the CPU.
void diamond(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const kt::Kernel churn = kernel_on(device, "churn");
  const kt::Queue other = device.new_queue();
  const auto x = device.buffer(std::array{1U});
  const auto y = device.buffer(std::array{1U});
  std::optional<Gate> gate;
  const kt::Event start = arguments.size() > 1 ? gate.emplace().event : kt::Event();
  const kt::Range range("diamond");
  const kt::Event top = churn.launch({.grid = {1}, .block = {1}, .after = {start}}, x, x, x, kSlow);
  const kt::Event left =
      churn.launch({.grid = {1}, .block = {1}, .after = {top}, .timed = false}, x, x, x, 2);
  const kt::Event right =
      churn.launch({.grid = {1}, .block = {1}, .queue = other, .after = {top}}, y, y, y, kSlow + 1);
  const kt::Event empty = churn.launch({.grid = {0}, .after = {left}}, x, x, x, 9);
  const kt::Event bottom =
      churn.launch({.grid = {1}, .block = {1}, .after = {empty, right}}, x, x, y, 4);
  if (gate) {
    gate->open();
  }
  bottom.wait();
}

void shapes(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const auto cells = device.buffer(std::vector<int>(288));
  {
    const kt::DeviceWork work("paint", {.flops = 288});
    kernel_on(device, "visit").launch({.grid = {3, 2, 2}, .block = {4, 2, 3}}, cells, 12, 4);
  }
  kernel_on(device, "reverse").launch({.grid = {2}, .block = {4}, .shared_bytes = 16}, cells);
  cells.sync();
}

void pool(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const kt::Kernel churn = kernel_on(device, "churn");
  kernel_on(device, "churn");
  device.set_memory_manager(kt::make_pool(device.driver_memory(), 1 << 20));
  {
    Gate gate;
    const auto first = device.buffer<unsigned>(256);
    churn.launch({.grid = {1}, .after = {gate.event}}, device.buffer<unsigned>(512), first, first,
                 1);
    gate.open();
    device.queue().wait();
    const auto again = device.buffer<unsigned>(512);
  }
  print_error([&device] { std::ignore = device.buffer<char>(2 << 20); });
}

void failed_dependency(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const auto x = device.buffer(std::array{1U});
  Gate gate;
  const kt::Event child =
      kernel_on(device, "churn").launch({.grid = {1}, .after = {gate.event}}, x, x, x, 1);
  gate.fail();
  print_error([&child] { child.wait(); });
}

void fault(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const kt::Device cpu = kt::Device::open("cpu");
  const kt::Kernel churn = kernel_on(device, "churn");
  const auto x = device.buffer(std::array{1U});
  const kt::Event before = churn.launch({.grid = {1}}, x, x, x, 1);
  before.wait();
  const kt::Event bad = churn.launch({.grid = {1}}, nullptr, x, x, kSlow);
  const kt::Event near =
      churn.launch({.grid = {1}, .queue = device.new_queue(), .after = {bad}}, x, x, x, 2);
  const kt::Event far =
      cpu.kernel("far", [](kt::IndexRange) {}).launch({.grid = {1}, .after = {bad}});
  for (const kt::Event& event : {far, near, bad, before}) {
    print_error([&event] { event.wait(); });
  }
  print_error([&] { churn.launch({.grid = {1}, .after = {bad}}, x, x, x, 3).wait(); });
}

/// Builds standard input with the second argument as options, and prints what its `k` writes.
void build(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const std::string source(std::istreambuf_iterator<char>(std::cin), {});
  const kt::Program program =
      device.compile(in_dialect(device, source), arguments.size() > 1 ? arguments[1] : "");
  const kt::Kernel kernel = program.kernel("k");
  const auto x = device.buffer(std::array{0, 0});
  kernel.launch({.grid = {1}, .block = {2}}, x);
  const int value = x.to_vector().at(0);
  print_error([&] { kernel.launch({.grid = {0}}, x.as<float>()); });
  std::cout << std::array{"compiler", "memory", "disk"}.at(static_cast<size_t>(program.origin()))
            << ' ' << value << '\n';
}

void cpu_dump(Arguments /*none*/) {
  const auto dump = [](kt::IndexRange range) { kt::dump("first", std::array{range.x.front()}); };
  kt::Device::open("cpu").kernel("k", dump).launch({.grid = {4}, .block = {10}}).wait();
}

template <int Value>
void put(kt::IndexRange /*range*/, int* cell) {
  *cell = Value;
}

/// Six different bodies with one name and one signature. The first is made and launched twice.
void namesakes(Arguments /*none*/) {
  const kt::Device cpu = kt::Device::open("cpu");
  const auto cell = cpu.buffer(std::array{0});
  const auto launch = [&](const auto& body) {
    const kt::Kernel kernel = cpu.kernel("step", body);
    require(kernel.name() == "step");
    kernel.launch({.grid = {1}}, cell).wait();
  };
  for (int value : {1, 2}) {
    launch([value](kt::IndexRange, int* out) { *out = value; });
  }
  launch([](kt::IndexRange, int* out) { ++*out; });
  launch(&put<1>);
  launch(&put<2>);
  launch(std::function([](kt::IndexRange, int* out) { --*out; }));
  launch(std::function([](kt::IndexRange, int* out) { *out *= 2; }));
}

void leave_early(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const auto x = device.buffer(std::array{1U});
  const kt::Event slow = kernel_on(device, "churn").launch({.grid = {1}}, x, x, x, kSlow);
  static const std::string farewell(40, '!');
  kt::Device::open("cpu")
      .kernel("late", [](kt::IndexRange) { std::puts(farewell.c_str()); })
      .launch({.grid = {1}, .after = {slow}});
}

void forked(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  const auto x = device.buffer(std::array{1U});
  Gate gate;
  x.fill(2, {.after = {gate.event}});
  if (fork() == 0) {
    print_error([&x] { x.sync(); });
    print_error([&device] { kt::Device::open(device.info().id); });
    choose({});
    std::exit(0);
  }
  int status = -1;
  wait(&status);
  gate.open();
  require(status == 0 && x.to_vector().at(0) == 2, status);
}

/// Fills the device, whose pool must then make room from its cache.
void exhaust(Arguments arguments) {
  const kt::Device device = device_in(arguments);
  device.set_memory_manager(kt::make_pool(device.driver_memory(), SIZE_MAX));
  const size_t piece = device.info().memory_bytes / 16;
  std::vector<kt::Buffer<char>> all;
  print_error([&] {
    while (all.size() < 20) {
      all.push_back(device.buffer<char>(piece));
      all.back().fill(1).wait();
    }
  });
  all.clear();
  device.buffer<char>(2 * piece).fill(1).wait();
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) try {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"choose", choose},
                       {"diamond", diamond},
                       {"shapes", shapes},
                       {"pool", pool},
                       {"failed-dependency", failed_dependency},
                       {"fault", fault},
                       {"build", build},
                       {"cpu-dump", cpu_dump},
                       {"namesakes", namesakes},
                       {"leave-early", leave_early},
                       {"fork", forked},
                       {"exhaust", exhaust}});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
