// Scenarios in which an OpenCL kernel crashes or hangs, or is given a bad pointer.
#include <atomic>
#include <csignal>
#include <kerntap/trace.hpp>
#include <thread>

#include "programs/opencl/opencl.hpp"

namespace test {
namespace {

constexpr cl_long kFarAway = cl_long{1} << 44;

// `spin` gives up after some 20 s, or when the host raises its flag.
constexpr const char* kSource = R"(
  kernel void store(int tag, global int* x, long at) { x[at] = tag; }
  kernel void spin(int tag, volatile global int* flags) {
    flags[0] = 1;
    for (long turn = 0; turn < 40000000000 && flags[1] == 0; ++turn) {}
  })";

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

struct Scene {
  void store(cl_command_queue queue, int tag, cl_long at = 0,
             const std::vector<cl_event>& after = {}) const {
    set_args(storer, tag, buffer, at);
    launch(queue, storer, nullptr, after);
  }

  /// Returns when the kernel is running.
  void spin(cl_command_queue queue, int tag, cl_event* done = nullptr) {
    cl_kernel kernel = cl.kernel(kSource, "spin");
    set_args(kernel, tag,
             create(clCreateBuffer, cl.context, cl_mem_flags{CL_MEM_USE_HOST_PTR}, sizeof flags,
                    flags.data()));
    launch(queue, kernel, done);
    check(clFlush(queue));
    while (std::atomic_ref(flags[0]) == 0) {
      std::this_thread::yield();
    }
  }

  OpenCl cl;
  cl_mem buffer = cl.buffer(4096);
  cl_kernel storer = cl.kernel(kSource, "store");
  alignas(128) std::array<int, 32> flags{};
};

/// Holds a queue with the given properties, and fills it with launches 1 to 1,000. The 500th
/// faults.
void segfault(Arguments arguments) {
  const Scene scene;
  cl_command_queue queue =
      scene.cl.queue(static_cast<cl_command_queue_properties>(number(arguments[0])));
  cl_event gate = create(clCreateUserEvent, scene.cl.context);
  const kerntap::Range range("sweep");
  for (int tag = 1; tag <= 1000; ++tag) {
    scene.store(queue, tag, tag == 500 ? kFarAway : 0, {gate});
  }
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
}

/// The same with no gate, and a fault in the launch given.
void free_running(Arguments arguments) {
  const Scene scene;
  cl_command_queue queue = scene.cl.queue();
  for (int tag = 1; tag <= 1000; ++tag) {
    scene.store(queue, tag, tag == number(arguments[0]) ? kFarAway : 0);
  }
  check(clFinish(queue));
}

/// The 500th of 1,000 launches faults. The program polls the last one's event, and then waits
/// twice.
void polled(Arguments /*arguments*/) {
  const Scene scene;
  cl_command_queue queue = scene.cl.queue();
  cl_event last = nullptr;
  for (int tag = 1; tag <= 1000; ++tag) {
    set_args(scene.storer, tag, scene.buffer, tag == 500 ? kFarAway : 0);
    launch(queue, scene.storer, tag == 1000 ? &last : nullptr);
  }
  clFlush(queue);
  cl_int status = CL_QUEUED;
  for (int polls = 0; status > CL_COMPLETE && polls < 5000; ++polls) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  }
  const cl_int first_result = clFinish(queue);
  clFinish(queue);
  check(first_result);
}

/// Issues 1,000 launches before the first may run, and waits for them. The 500th is held back until
/// a character comes in. Any but a newline is the number of a signal to die of.
void held_back(Arguments /*arguments*/) {
  const Scene scene;
  cl_command_queue queue = scene.cl.queue();
  cl_event first = create(clCreateUserEvent, scene.cl.context);
  cl_event second = create(clCreateUserEvent, scene.cl.context);
  for (int tag = 1; tag <= 1000; ++tag) {
    scene.store(queue, tag, 0, {tag < 500 ? first : second});
  }
  check(clSetUserEventStatus(first, CL_COMPLETE));
  const std::jthread opener([second] {
    std::puts("waiting");
    if (const int signal = std::getchar(); signal != '\n') {
      die_of(signal);
    }
    check(clSetUserEventStatus(second, CL_COMPLETE));
  });
  check(clFinish(queue));
}

/// Launches 200 on each of five queues, one after the other, beside a queue that lasts. It then
/// releases everything, and says whether that has destroyed the context. With `busy`, the last
/// queue still has a launch to run when it is released.
void many_queues(Arguments arguments) {
  static std::atomic<bool> is_destroyed = false;
  const Scene scene;
  cl_command_queue lasting = scene.cl.queue();
  for (int number = 0; number < 5; ++number) {
    cl_command_queue queue = scene.cl.queue();
    check(clRetainCommandQueue(queue));
    for (int tag = 1; tag <= 200; ++tag) {
      scene.store(queue, tag);
      check(tag == 100 ? clReleaseCommandQueue(queue) : CL_SUCCESS);
    }
    check(clFinish(queue));
    check(clReleaseCommandQueue(queue));
  }
  check(clSetContextDestructorCallback(
      scene.cl.context, [](cl_context, void*) { is_destroyed = true; }, nullptr));
  cl_program program = nullptr;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer is a handle.
  check(clGetKernelInfo(scene.storer, CL_KERNEL_PROGRAM, sizeof program,
                        static_cast<void*>(&program), nullptr));
  cl_event gate = create(clCreateUserEvent, scene.cl.context);
  cl_event done = nullptr;
  const bool is_busy = std::string_view(arguments[0]) == "busy";
  set_args(scene.storer, 0);
  launch(lasting, scene.storer, &done, {gate});
  check(is_busy ? clReleaseCommandQueue(lasting) : CL_SUCCESS);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clWaitForEvents(1, &done));
  check(is_busy ? CL_SUCCESS : clReleaseCommandQueue(lasting));
  check(clReleaseEvent(gate));
  check(clReleaseEvent(done));
  check(clReleaseKernel(scene.storer));
  check(clReleaseProgram(program));
  check(clReleaseMemObject(scene.buffer));
  check(clReleaseContext(scene.cl.context));
  // A driver's own threads may hold the last reference for a moment.
  for (int waits = 0; !is_destroyed && waits < 5000; ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  std::puts(is_destroyed ? "destroyed" : "alive");
}

/// Launches 100 behind a user event, and fails that.
void failed_gate(Arguments /*arguments*/) {
  const Scene scene;
  cl_command_queue queue = scene.cl.queue();
  cl_event gate = create(clCreateUserEvent, scene.cl.context);
  for (int tag = 1; tag <= 100; ++tag) {
    scene.store(queue, tag, 0, {gate});
  }
  check(clSetUserEventStatus(gate, -1));
}

/// Launches 50,000, makes and releases many buffers meanwhile, and then faults.
void long_job(Arguments /*arguments*/) {
  const Scene scene;
  cl_command_queue queue = scene.cl.queue();
  for (int tag = 1; tag <= 50'001; ++tag) {
    scene.store(queue, tag, tag > 50'000 ? kFarAway : 0);
    if (tag % 10 == 1) {
      check(clReleaseMemObject(scene.cl.buffer(64)));
      check(clFinish(queue));
    }
  }
}

/// Launch 2 spins until a line comes in, with 3 behind it and 4 waiting for it on another queue.
void hang(Arguments /*arguments*/) {
  Scene scene;
  cl_command_queue queue = scene.cl.queue();
  cl_command_queue other = scene.cl.queue();
  cl_event spun = nullptr;
  scene.store(queue, 1);
  scene.spin(queue, 2, &spun);
  scene.store(queue, 3);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // Each queue has its own stall.
  scene.store(other, 4, 0, {spun});
  std::puts("spinning");
  std::getchar();
  std::atomic_ref(scene.flags[1]) = 1;
  check(clFinish(queue));
  check(clFinish(other));
}

void host_crash(Arguments /*arguments*/) {
  Scene scene;
  scene.spin(scene.cl.queue(), 1);
  die_of(SIGSEGV);
}

/// The program's callback for launch 1 crashes on the driver's thread, before launch 2 can start.
void callback_crash(Arguments /*arguments*/) {
  Scene scene;
  cl_command_queue queue = scene.cl.queue();
  cl_event spun = nullptr;
  scene.spin(queue, 1, &spun);
  check(clSetEventCallback(
      spun, CL_COMPLETE, [](cl_event, cl_int, void*) { die_of(SIGSEGV); }, nullptr));
  scene.store(queue, 2);
  std::atomic_ref(scene.flags[1]) = 1;
  check(clFinish(queue));
}

/// Launch 1 faults while the host is inside a CPU launch.
void inside_a_mark(Arguments /*arguments*/) {
  const Scene scene;
  const kerntap::CpuLaunch host_step("host_step");
  cl_command_queue queue = scene.cl.queue();
  scene.store(queue, 1, kFarAway);
  check(clFinish(queue));
}

/// A buffer, a part of one and null; then shared memory, before and after it is freed, and none.
void memory(Arguments /*arguments*/) {
  const Scene scene;
  cl_command_queue queue = scene.cl.queue();
  cl_mem large = scene.cl.buffer(1 << 20);
  const cl_buffer_region region{.origin = 4096, .size = 512};
  cl_mem part = create(clCreateSubBuffer, large, cl_mem_flags{CL_MEM_READ_WRITE},
                       cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region);
  cl_kernel kernel =
      scene.cl.kernel("kernel void look(int tag, global int* x) {}", "look", nullptr);
  for (cl_mem object : {scene.buffer, part, cl_mem{}}) {
    set_args(kernel, 0, object);
    launch(queue, kernel);
  }
  check(clFinish(queue));
  check(clReleaseMemObject(part));
  check(clReleaseMemObject(large));

  auto* shared = static_cast<char*>(clSVMAlloc(scene.cl.context, CL_MEM_READ_WRITE, 8192, 0));
  check(clSetKernelArgSVMPointer(kernel, 1, shared + 128));
  launch(queue, kernel);
  check(clFinish(queue));
  clSVMFree(scene.cl.context, shared);
  launch(queue, kernel);
  check(clSetKernelArgSVMPointer(kernel, 1, &region));
  launch(queue, kernel);
  check(clFinish(queue));
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"segfault", segfault},
                       {"free_running", free_running},
                       {"polled", polled},
                       {"held_back", held_back},
                       {"many_queues", many_queues},
                       {"failed_gate", failed_gate},
                       {"long_job", long_job},
                       {"hang", hang},
                       {"host_crash", host_crash},
                       {"callback_crash", callback_crash},
                       {"inside_a_mark", inside_a_mark},
                       {"memory", memory}});
}
