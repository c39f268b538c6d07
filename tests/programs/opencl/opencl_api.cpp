// Scenarios that use the corners of OpenCL's interface.
#include <atomic>
#include <thread>

#include "programs/opencl/opencl.hpp"

namespace test {
namespace {

constexpr const char* kRichKernel = R"(
__attribute__((reqd_work_group_size(4, 2, 1)))
kernel void rich(global float* out, global int* unused, int n, float scale, ulong big, char small,
                 float4 lanes, local float* scratch) {
  local int fixed[16];
  fixed[get_local_id(0)] = n;
  scratch[get_local_id(0)] = scale;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[0] = fixed[1] + scratch[2] + big + small + lanes.w;
})";

/// Prints the driver's own work-group facts as JSON. Its argument is the build's options.
void rich(Arguments arguments) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  cl_kernel kernel = cl.kernel(kRichKernel, "rich", arguments[0]);
  set_args(kernel, cl.buffer(64), cl_mem{}, -7, 0.1F, (cl_ulong{1} << 53) + 1, cl_char{-3},
           cl_float4{{1, 2, 3, 4.5}});
  check(clSetKernelArg(kernel, 1, sizeof(cl_mem), nullptr));
  const std::array<size_t, 2> offset = {3, 5};
  const std::array<size_t, 2> global = {16, 6};
  const std::array<size_t, 2> local = {4, 2};
  for (const size_t scratch_bytes : {size_t{256}, size_t{1024}}) {
    check(clSetKernelArg(kernel, 7, scratch_bytes, nullptr));
    const auto fact = [&](cl_kernel_work_group_info name) {
      size_t value = 0;
      check(clGetKernelWorkGroupInfo(kernel, cl.device, name, sizeof value, &value, nullptr));
      return value;
    };
    check(clEnqueueNDRangeKernel(queue, kernel, 2, offset.data(), global.data(), local.data(), 0,
                                 nullptr, nullptr));
    std::printf(R"({"max_group_size": %zu, "local_memory_bytes": %zu, "preferred_multiple": %zu,)"
                R"( "private_memory_bytes": %zu})"
                "\n",
                fact(CL_KERNEL_WORK_GROUP_SIZE), fact(CL_KERNEL_LOCAL_MEM_SIZE),
                fact(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
                fact(CL_KERNEL_PRIVATE_MEM_SIZE));
  }
  check(clFinish(queue));
}

void diamond(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue first = cl.queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_command_queue second = cl.queue();
  cl_event a = nullptr;
  cl_event b = nullptr;
  cl_event c = nullptr;
  cl_event both = nullptr;
  launch(first, cl.marker("a"), &a);
  check(clRetainEvent(a));
  check(clReleaseEvent(a));
  launch(first, cl.marker("b"), &b, {a});
  launch(second, cl.marker("c"), &c, {a, a});
  const std::array branches = {b, c};
  check(clEnqueueMarkerWithWaitList(second, 2, branches.data(), &both));
  launch(first, cl.marker("d"), nullptr, {both});
  check(clFlush(second));
  check(clFinish(first));
  check(clFinish(second));
}

/// A barrier that waits for another queue, and then a long chain of markers.
void markers(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue first = cl.queue();
  cl_command_queue second = cl.queue();
  cl_kernel kernel = cl.marker("a");
  std::array<cl_event, 2> events{};
  launch(first, kernel, events.data());
  check(clFlush(first));
  check(clEnqueueBarrierWithWaitList(second, 1, events.data(), nullptr));
  for (int index = 0; index < 200; ++index) {
    launch(second, kernel, &events[1]);
    cl_event joined = nullptr;
    check(clEnqueueMarkerWithWaitList(second, 2, events.data(), &joined));
    events[0] = joined;
  }
  check(clFinish(second));
}

/// Exits at once on learning that a launch has ended, while an earlier one is held.
void overtaken(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_kernel second = cl.marker("b");
  cl_event done = nullptr;
  launch(queue, cl.marker("a"), nullptr, {create(clCreateUserEvent, cl.context)});
  launch(queue, second, &done);
  for (cl_int status = CL_QUEUED; status > CL_COMPLETE;) {
    check(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  }
  std::_Exit(0);
}

void failed_user_event(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_command_queue other = cl.queue();
  cl_event gate = create(clCreateUserEvent, cl.context);
  cl_event open = create(clCreateUserEvent, cl.context);
  std::array<cl_event, 3> events{};
  launch(other, cl.marker("c"), &events[2], {open});
  check(clSetUserEventStatus(open, CL_COMPLETE));
  check(clFinish(other));
  launch(queue, cl.marker("a"), events.data(), {gate});
  launch(queue, cl.marker("b"), &events[1], {events[0]});
  check(clSetUserEventStatus(gate, -5));
  clWaitForEvents(1, &events[1]);
}

void refused(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  const size_t global = 10;
  const size_t local = 1 << 20;
  cl_kernel unset = cl.kernel("kernel void unset(int i) {}", "unset");
  const auto enqueue = [&](cl_kernel kernel, cl_uint dimensions, const size_t* group) {
    std::printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, dimensions, nullptr, &global, group,
                                               0, nullptr, nullptr));
  };
  enqueue(cl.marker("a"), 1, &local);
  enqueue(unset, 1, nullptr);
  enqueue(cl.marker("b"), 99, nullptr);
  std::array<char, 8> host{};
  std::printf("%d\n", clEnqueueReadBuffer(queue, cl.buffer(4), CL_TRUE, 0, 8, host.data(), 0,
                                          nullptr, nullptr));
}

void cloned(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  cl_kernel original = cl.marker("a");
  set_args(original, 1);
  cl_kernel clone = create(clCloneKernel, original);
  set_args(original, 2);
  launch(queue, clone);
  launch(queue, original);
  check(clEnqueueTask(queue, clone, 0, nullptr, nullptr));

  cl_program program = cl.program("kernel void listed(int i) {}");
  check(clBuildProgram(program, 0, nullptr, "-cl-kernel-arg-info", nullptr, nullptr));
  cl_kernel listed = nullptr;
  check(clCreateKernelsInProgram(program, 1, &listed, nullptr));
  set_args(listed, 3);
  launch(queue, listed);
  check(clFinish(queue));
}

void svm(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  auto* shared = static_cast<int*>(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 256, 0));
  cl_kernel kernel = cl.kernel("kernel void bump(global int* x) { ++*x; }", "bump");
  const int pattern = 41;
  std::array<int, 8> host{};
  check(clSetKernelArgSVMPointer(kernel, 0, shared + 4));
  check(clEnqueueSVMMemFill(queue, shared, &pattern, sizeof pattern, 256, 0, nullptr, nullptr));
  launch(queue, kernel);
  check(clEnqueueSVMMemcpy(queue, CL_TRUE, host.data(), shared, sizeof host, 0, nullptr, nullptr));
  std::printf("%p %d\n", static_cast<void*>(shared + 4), host[4]);
}

void transfers(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  cl_mem a = cl.buffer(4096);
  cl_mem b = cl.buffer(4096);
  std::vector<char> host(4096, 7);
  const std::array<size_t, 3> origin = {0, 0, 0};
  const std::array<size_t, 3> region = {8, 4, 1};
  check(clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 4096, host.data(), 0, nullptr, nullptr));
  check(clEnqueueFillBuffer(queue, b, host.data(), 1, 0, 2048, 0, nullptr, nullptr));
  check(clEnqueueCopyBuffer(queue, a, b, 0, 0, 1024, 0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue, b, CL_TRUE, 0, 512, host.data(), 0, nullptr, nullptr));
  check(clEnqueueReadBufferRect(queue, b, CL_TRUE, origin.data(), origin.data(), region.data(), 0,
                                0, 0, 0, host.data(), 0, nullptr, nullptr));
  void* mapped =
      clEnqueueMapBuffer(queue, b, CL_TRUE, CL_MAP_READ, 0, 256, 0, nullptr, nullptr, nullptr);
  require(*static_cast<char*>(mapped) == 7);
  check(clEnqueueUnmapMemObject(queue, b, mapped, 0, nullptr, nullptr));
  const cl_image_format format = {CL_RGBA, CL_FLOAT};
  const cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
  cl_mem image =
      create(clCreateImage, cl.context, cl_mem_flags{CL_MEM_READ_WRITE}, &format, &shape, nullptr);
  check(clEnqueueWriteImage(queue, image, CL_TRUE, origin.data(), region.data(), 0, 0, host.data(),
                            0, nullptr, nullptr));
  check(clFinish(queue));
}

void builds(Arguments /*arguments*/) {
  const OpenCl cl;
  check(clBuildProgram(cl.program("kernel void good(void) {}"), 0, nullptr, "-DSIDE=3", nullptr,
                       nullptr));
  std::printf("%d\n", clBuildProgram(cl.program("kernel void bad(void) { misspelt; }"), 0, nullptr,
                                     nullptr, nullptr, nullptr));

  std::atomic<bool> notified = false;
  const auto notify = [](cl_program /*program*/, void* flag) {
    *static_cast<std::atomic<bool>*>(flag) = true;
  };
  check(
      clBuildProgram(cl.program("kernel void later(void) {}"), 0, nullptr, "", notify, &notified));
  while (!notified) {
    std::this_thread::yield();
  }
  cl_program part = cl.program("kernel void part(void) {}");
  check(clCompileProgram(part, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  create(clLinkProgram, cl.context, 0U, nullptr, "", 1U, &part, nullptr, nullptr);
}

void describe_queue(const OpenCl& cl, cl_command_queue queue) {
  cl_command_queue_properties flags = 0;
  check(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, nullptr));
  std::array<cl_queue_properties, 8> list{};
  size_t bytes = 0;
  const cl_int listed =
      clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list.data(), &bytes);
  cl_event done = nullptr;
  launch(queue, cl.marker("a"), &done);
  cl_event marker = nullptr;
  check(clEnqueueMarker(queue, &marker));
  check(clFinish(queue));
  check(clReleaseCommandQueue(queue));
  const auto profiled = [](cl_event event) {
    cl_ulong time = 0;
    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
  };
  std::printf("flags %lu, array %d %zu {%lu %lu %lu}, profiling %d %d\n", flags, listed, bytes,
              list[0], list[1], list[2], profiled(done), profiled(marker));
}

/// Prints all that would give away forced profiling, or an extra platform.
void queries(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_uint platforms = 0;
  check(clGetPlatformIDs(0, nullptr, &platforms));
  std::printf("%u platforms\n", platforms);
  describe_queue(cl, cl.queue());
  describe_queue(cl, cl.queue(CL_QUEUE_PROFILING_ENABLE));
  using List = std::vector<cl_queue_properties>;
  for (const List& list : {List{}, List{0}, List{CL_QUEUE_PROPERTIES, 0, 0},
                           List{CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
                           List{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}}) {
    describe_queue(cl,
                   create(clCreateCommandQueueWithProperties, cl.context, cl.device, list.data()));
  }
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"rich", rich},
                       {"diamond", diamond},
                       {"markers", markers},
                       {"overtaken", overtaken},
                       {"failed_user_event", failed_user_event},
                       {"refused", refused},
                       {"cloned", cloned},
                       {"svm", svm},
                       {"transfers", transfers},
                       {"builds", builds},
                       {"queries", queries}});
}
