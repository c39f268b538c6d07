// Scenarios that record and replay command buffers, in whichever revision the driver has.
#include <string_view>

#include "programs/opencl/opencl_extension.hpp"

namespace test {
namespace {

constexpr size_t kOne = 1;

struct CommandBuffer {
  explicit CommandBuffer(const Extended& opencl, const cl_ulong* properties = nullptr)
      : cl(opencl), handle(cl.make("clCreateCommandBufferKHR", 1, &cl.own, properties)) {}

  void add_kernel(cl_kernel kernel, size_t global = 1, void** mutable_handle = nullptr,
                  const char* function = "clCommandNDRangeKernelKHR") const {
    check(cl.call(function, handle, nullptr, nullptr, kernel, 1, nullptr, &global, &kOne, 0,
                  nullptr, nullptr, mutable_handle));
  }

  template <typename... Operands>
  void add_transfer(const char* function, Operands... operands) const {
    check(
        cl.revision_of("cl_khr_command_buffer") >= CL_MAKE_VERSION(0, 9, 5)
            ? cl.call(function, handle, nullptr, nullptr, operands..., 0, nullptr, nullptr, nullptr)
            : cl.call(function, handle, nullptr, operands..., 0, nullptr, nullptr, nullptr));
  }

  void finalize() const { check(cl.call("clFinalizeCommandBufferKHR", handle)); }

  [[nodiscard]] cl_int enqueue(cl_event after = nullptr, cl_event* done = nullptr) const {
    return cl.call("clEnqueueCommandBufferKHR", 0, nullptr, handle, after != nullptr ? 1 : 0,
                   after != nullptr ? &after : nullptr, done);
  }

  // These properties allow a replay while another is pending, and allow updates.
  static constexpr std::array<cl_ulong, 3> kSimultaneous = {0x1293, 1, 0};
  static constexpr std::array<cl_ulong, 3> kMutable = {0x1293, 2, 0};

  const Extended& cl;
  void* handle;
};

/// Replays a fill, a kernel and two copies twice, between launches on a second queue.
void replays(Arguments /*arguments*/) {
  const Extended cl;
  cl_command_queue other = cl.queue();
  cl_mem copy = cl.buffer(256);
  const CommandBuffer buffer(cl, CommandBuffer::kSimultaneous.data());
  const int pattern = 0;
  const std::array<size_t, 3> origin = {0, 0, 0};
  const std::array<size_t, 3> region = {8, 3, 1};
  buffer.add_transfer("clCommandFillBufferKHR", cl.x, &pattern, 4, 0, 256);
  cl_kernel kernel = cl.storer(7, cl.x);
  buffer.add_kernel(kernel, 5);
  check(clReleaseKernel(kernel));
  buffer.add_transfer("clCommandCopyBufferKHR", cl.x, copy, 0, 0, 64);
  buffer.add_transfer("clCommandCopyBufferRectKHR", cl.x, copy, origin.data(), origin.data(),
                      region.data(), 8, 24, 8, 24);
  std::printf("unfinished %d\n", buffer.enqueue());
  buffer.finalize();
  check(cl.call("clRetainCommandBufferKHR", buffer.handle));
  check(cl.call("clReleaseCommandBufferKHR", buffer.handle));

  cl_event before = nullptr;
  cl_event done = nullptr;
  launch(other, cl.marker("a"), &before);
  check(buffer.enqueue(before));
  check(buffer.enqueue(nullptr, &done));
  launch(other, cl.marker("b"), nullptr, {done});
  check(clFinish(other));
  cl_ulong end = 0;
  std::printf("profiling %d\n",
              clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
  std::printf("copy=%d\n", cl.first_int(copy));
  check(cl.call("clReleaseCommandBufferKHR", buffer.handle));
}

/// Records one kernel object twice with different arguments, and replays a copy of the buffer.
void remapped(Arguments /*arguments*/) {
  const Extended cl;
  const CommandBuffer buffer(cl);
  cl_kernel kernel = cl.storer(1, cl.x);
  for (const int tag : {2, 3}) {
    buffer.add_kernel(kernel);
    set_args(kernel, tag);
  }
  buffer.finalize();
  cl_command_queue other = cl.queue();
  void* copy = cl.make("clRemapCommandBufferKHR", buffer.handle, 0, 1, &other, 0, nullptr, nullptr);
  check(buffer.enqueue());
  check(clFinish(cl.own));
  std::printf("buffer=%d\n", cl.first_int(cl.x));
  check(cl.call("clEnqueueCommandBufferKHR", 0, nullptr, copy, 0, nullptr, nullptr));
  check(clFinish(other));
}

/// FUNCTION COUNT [EARLIER]: records COUNT kernels with FUNCTION, of which the last crashes.
/// EARLIER innocent launches come before them, and one waits behind them. The tag of those is 0.
void crashes(Arguments arguments) {
  const Extended cl;
  const CommandBuffer buffer(cl);
  const long count = number(arguments[1]);
  for (int tag = 1; tag <= count; ++tag) {
    buffer.add_kernel(cl.storer(tag, cl.x, tag == count ? kOutOfBounds : 0), 1, nullptr,
                      arguments[0]);
  }
  buffer.finalize();
  cl_kernel innocent = cl.storer(0, cl.x);
  for (long earlier = arguments.size() > 2 ? number(arguments[2]) : 0; earlier > 0; --earlier) {
    launch(cl.own, innocent);
  }
  cl_event gate = create(clCreateUserEvent, cl.context);
  check(buffer.enqueue(gate));
  launch(cl.own, innocent);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(cl.own));
}

/// A replay ends, and the launch behind it crashes.
void crashes_after(Arguments /*arguments*/) {
  const Extended cl;
  const CommandBuffer buffer(cl);
  buffer.add_kernel(cl.storer(1, cl.x));
  buffer.add_kernel(cl.storer(2, cl.x));
  buffer.finalize();
  cl_event gate = create(clCreateUserEvent, cl.context);
  check(buffer.enqueue(gate));
  launch(cl.own, cl.storer(3, cl.x, kOutOfBounds));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(cl.own));
}

/// Changes a kernel's global size between two replays, and with "arguments" its tag as well.
void updated(Arguments arguments) {
  struct Argument {
    cl_uint index;
    size_t size;
    const void* value;
  };
  const Extended cl;
  const CommandBuffer buffer(cl, CommandBuffer::kMutable.data());
  void* command = nullptr;
  buffer.add_kernel(cl.storer(1, cl.x), 2);
  buffer.add_kernel(cl.storer(2, cl.x), 2, &command);
  buffer.finalize();
  check(buffer.enqueue());
  check(clFinish(cl.own));

  const int tag = 9;
  const size_t global = 6;
  const Argument argument{0, sizeof tag, &tag};
  const auto word = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
  const uintptr_t count = arguments[0] == std::string_view("arguments") ? 1 : 0;
  // The words of cl_mutable_dispatch_config_khr. Only older revisions have the first two.
  const std::array<uintptr_t, 11> update = {
      1, 0, word(command), count, 0, count > 0 ? word(&argument) : 0, 0, 0, 0, word(&global), 0};
  if (cl.revision_of("cl_khr_command_buffer_mutable_dispatch") >= CL_MAKE_VERSION(0, 9, 2)) {
    const cl_uint type = 0;
    const uintptr_t* start = &update[2];
    check(cl.call("clUpdateMutableCommandsKHR", buffer.handle, 1, &type, &start));
  } else {
    const std::array<uintptr_t, 4> chain = {0, 0, 1, word(update.data())};
    check(cl.call("clUpdateMutableCommandsKHR", buffer.handle, chain.data()));
  }
  check(buffer.enqueue());
  check(clFinish(cl.own));
}

/// A kernel that dumps counts its launches in a variable of its program, in a buffer and outside.
void shared_variable(Arguments /*arguments*/) {
  const Extended cl;
  const char* source = R"(#include <kerntap/dump.cl>
      global int launches = 0;
      kernel void count(global int* x KERNTAP_DUMP_ARG) {
        int now = x[0] = ++launches;
        kerntap_dump_fragment("now", int, &now, 1);
      })";
  cl_kernel kernel = cl.kernel(source, "count", "-cl-std=CL3.0");
  set_args(kernel, cl.x);
  const CommandBuffer buffer(cl, CommandBuffer::kMutable.data());
  void* command = nullptr;
  buffer.add_kernel(kernel, 1, &command);
  buffer.finalize();
  cl_kernel recorded = nullptr;
  check(cl.call("clGetMutableCommandInfoKHR", command, 0x12A3, sizeof(cl_kernel), &recorded,
                nullptr));
  require(recorded == kernel);
  launch(cl.own, kernel);
  check(buffer.enqueue());
  launch(cl.own, kernel);
  std::printf("launches=%d\n", cl.first_int(cl.x));
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"replays", replays},
                       {"remapped", remapped},
                       {"crashes", crashes},
                       {"crashes_after", crashes_after},
                       {"updated", updated},
                       {"shared_variable", shared_variable}});
}
