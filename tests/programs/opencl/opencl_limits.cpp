// For each finding, a scenario that has the fault if its argument is "bad", and the remedy
// otherwise.
#include "programs/opencl/opencl.hpp"

namespace test {
namespace {

constexpr const char* kSource = R"(
  kernel void spin(global float* x, int rounds) {
    float value = x[get_global_id(0)];
    for (int round = 0; round < rounds; ++round) value = value * 0.5f + 1;
    x[get_global_id(0)] = value;
  }
  __attribute__((reqd_work_group_size(16, 2, 1)))
  kernel void tiled(global float* x, local float* tile) {
    tile[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = tile[0];
  })";

constexpr size_t kElements = size_t{1} << 22;

struct Program : OpenCl {
  Program() {
    cl_uint units = 0;
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, nullptr));
    full_groups = size_t{16} * units;
    upload(kElements);
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { check(clFinish(commands)); }

  void upload(size_t count) const {
    check(clEnqueueWriteBuffer(commands, x, CL_TRUE, 0, count * sizeof(float), host.data(), 0,
                               nullptr, nullptr));
  }

  void spin(int times, size_t groups, size_t group_size, int rounds) const {
    const size_t global = groups * group_size;
    set_args(spinner, x, rounds);
    for (int time = 0; time < times; ++time) {
      check(clEnqueueNDRangeKernel(commands, spinner, 1, nullptr, &global, &group_size, 0, nullptr,
                                   nullptr));
    }
  }

  void work(int times, int rounds = 2000) const { spin(times, full_groups, 64, rounds); }

  cl_command_queue commands = queue();
  cl_mem x = buffer(kElements * sizeof(float));
  cl_kernel spinner = kernel(kSource, "spin");
  std::vector<float> host = std::vector<float>(kElements, 1);
  size_t full_groups = 0;
};

bool is_bad(Arguments arguments) {
  return std::string_view(arguments[0]) == "bad";
}

void idle_device(Arguments arguments) {
  const Program program;
  for (int time = 0; time < (is_bad(arguments) ? 3000 : 10); ++time) {
    program.work(1, is_bad(arguments) ? 0 : 2000);
    check(clFinish(program.commands));
    for (const long until = wall_clock_ns() + 100'000; wall_clock_ns() < until;) {
    }
  }
}

void small_grid(Arguments arguments) {
  const Program program;
  is_bad(arguments) ? program.spin(10, 1, 64, 100'000) : program.work(10);
}

void group_size(Arguments arguments) {
  const Program program;
  program.spin(10, program.full_groups, is_bad(arguments) ? 3 : 64,
               is_bad(arguments) ? 100'000 : 2000);
}

void small_transfers(Arguments arguments) {
  const Program program;
  for (int time = 0; time < (is_bad(arguments) ? 10'000 : 0); ++time) {
    program.upload(8000);
  }
  program.work(1, is_bad(arguments) ? 0 : 2000);
}

void repeated_transfers(Arguments arguments) {
  const Program program;
  for (int time = 0; time < 30; ++time) {
    if (is_bad(arguments)) {
      program.upload(kElements);
    }
    program.work(1, 100);
  }
}

void repeated_builds(Arguments arguments) {
  Program program;
  for (int time = 0; time < 3; ++time) {
    program.spinner = is_bad(arguments) ? program.kernel(kSource, "spin") : program.spinner;
    program.work(1, 100);
  }
}

void slow_launches(Arguments arguments) {
  const Program program;
  program.work(20, 1000);
  program.work(1, is_bad(arguments) ? 200'000 : 1000);
}

/// Prints the driver's answers as JSON.
void facts(Arguments /*arguments*/) {
  const Program program;
  cl_kernel tiled = program.kernel(kSource, "tiled");
  set_args(tiled, program.x);
  check(clSetKernelArg(tiled, 1, 512, nullptr));
  const std::array<size_t, 2> global = {64, 4};
  const std::array<size_t, 2> local = {16, 2};
  check(clEnqueueNDRangeKernel(program.commands, tiled, 2, nullptr, global.data(), local.data(), 0,
                               nullptr, nullptr));
  const auto ask = [&](cl_kernel_work_group_info what) {
    size_t answer = 0;
    check(clGetKernelWorkGroupInfo(tiled, program.device, what, sizeof answer, &answer, nullptr));
    return answer;
  };
  std::printf(
      R"({"max_group_size": %zu, "preferred_multiple": %zu, "local_bytes": %zu, "private_bytes": %zu})",
      ask(CL_KERNEL_WORK_GROUP_SIZE), ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
      ask(CL_KERNEL_LOCAL_MEM_SIZE), ask(CL_KERNEL_PRIVATE_MEM_SIZE));
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"idle_device", idle_device},
                       {"small_grid", small_grid},
                       {"group_size", group_size},
                       {"small_transfers", small_transfers},
                       {"repeated_transfers", repeated_transfers},
                       {"repeated_builds", repeated_builds},
                       {"slow_launches", slow_launches},
                       {"facts", facts}});
}
