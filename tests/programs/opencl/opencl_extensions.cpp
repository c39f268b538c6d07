// Scenarios that use extension functions. Those whose names end in XYZ or ARM come from
// layer_of_extensions.cpp.
#include <CL/cl_icd.h>
#include <dlfcn.h>

#include <string_view>

#include "programs/opencl/opencl_extension.hpp"

namespace test {
namespace {

constexpr size_t kOne = 1;

/// Launches a kernel with a buffer, and then with unified shared memory in its place.
void usm(Arguments /*arguments*/) {
  const Extended cl;
  cl_kernel kernel = cl.storer(1, cl.x);
  launch(cl.own, kernel);
  auto* host = cl.make<int*>("clHostMemAllocINTEL", cl.context, nullptr, 64, 0);
  auto* shared = cl.make<int*>("clSharedMemAllocINTEL", cl.context, cl.device, nullptr, 128, 0);
  auto* device = cl.make<int*>("clDeviceMemAllocINTEL", cl.context, cl.device, nullptr, 512, 0);
  const int zero = 0;
  check(cl.call("clEnqueueMemFillINTEL", cl.own, device, &zero, 4, 512, 0, nullptr, nullptr));
  set_args(kernel, 2);
  check(cl.call("clSetKernelArgMemPointerINTEL", kernel, 1, device + 1));
  launch(cl.own, kernel);
  check(cl.call("clEnqueueMemcpyINTEL", cl.own, 0, shared, device, 16, 0, nullptr, nullptr));
  check(cl.call("clEnqueueMemcpyINTEL", cl.own, 1, host, shared, 8, 0, nullptr, nullptr));
  std::printf("usm=%d buffer=%d\n", host[1], cl.first_int(cl.x));
  check(cl.call("clMemFreeINTEL", cl.context, host));
  check(cl.call("clMemBlockingFreeINTEL", cl.context, device));
}

void device_address(Arguments /*arguments*/) {
  const Extended cl;
  cl_kernel kernel = cl.storer(1, cl.x);
  launch(cl.own, kernel);
  const std::array<cl_mem_properties, 3> addressable = {0x5000, CL_TRUE, 0};
  auto* other = cl.make<cl_mem>("clCreateBufferWithPropertiesINTEL", cl.context, addressable.data(),
                                CL_MEM_READ_WRITE, 64, nullptr);
  cl_ulong address = 0;
  check(clGetMemObjectInfo(other, 0x5001, sizeof address, &address, nullptr));
  set_args(kernel, 2);
  check(cl.call("clSetKernelArgDevicePointerEXT", kernel, 1, address));
  launch(cl.own, kernel);
  const int stored = cl.first_int(other);
  std::printf("other=%d buffer=%d\n", stored, cl.first_int(cl.x));
}

void arm_svm(Arguments /*arguments*/) {
  const Extended cl;
  cl_kernel kernel = cl.storer(2, cl.x);
  auto* shared = cl.call<int*>("clSVMAllocARM", cl.context, CL_MEM_READ_WRITE, 64, 0);
  int value = 0;
  check(cl.call("clEnqueueSVMMemFillARM", cl.own, shared, &value, 4, 64, 0, nullptr, nullptr));
  check(cl.call("clSetKernelArgSVMPointerARM", kernel, 1, shared));
  launch(cl.own, kernel);
  check(cl.call("clEnqueueSVMMemcpyARM", cl.own, 1, &value, shared, 4, 0, nullptr, nullptr));
  cl.call<void>("clSVMFreeARM", cl.context, shared);
  std::printf("svm=%d\n", value);
}

/// Prints whether each queue can be profiled. The driver reuses the handles of the released ones.
void queues(Arguments arguments) {
  const Extended cl;
  cl_kernel kernel = cl.storer(1, cl.x);
  for (int turn = 0; turn < 20; ++turn) {
    check(clReleaseCommandQueue(cl.queue()));
    const std::array<cl_queue_properties, 3> properties = {
        CL_QUEUE_PROPERTIES, turn % 2 == 0 ? cl_ulong{CL_QUEUE_PROFILING_ENABLE} : 0, 0};
    auto* queue = cl.make<cl_command_queue>(arguments[0], cl.context, cl.device, properties.data());
    cl_event done = nullptr;
    launch(queue, kernel, &done);
    check(clFinish(queue));
    cl_ulong end = 0;
    std::printf("%d ",
                clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
    check(clReleaseEvent(done));
    check(clReleaseCommandQueue(queue));
  }
}

/// Sets an argument, and passes many arguments, through functions that the tap does not know.
void unknown_functions(Arguments /*arguments*/) {
  const Extended cl;
  cl_kernel kernel = cl.storer(1, cl.x);
  const int tag = 2;
  check(cl.call("clSetKernelArgXYZ", kernel, 0, sizeof tag, &tag));
  launch(cl.own, kernel);
  std::printf("buffer=%d\n", cl.first_int(cl.x));
  cl.call("clPrintXYZ", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 0.5, -0.25);
}

/// Each argument is a step, and they run in order on a queue that is held until the last:
/// "unseen", "seen" and "other" launch through an unknown function, on the queue, and on a second
/// queue. With "!" after it, that kernel crashes. "finish" lets the queue run and waits for it.
void steps(Arguments arguments) {
  const Extended cl;
  cl_command_queue other = cl.queue();
  cl_kernel kernel = cl.storer(0, cl.x);
  cl_event gate = create(clCreateUserEvent, cl.context);
  const auto finish = [&] {
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clFinish(cl.own));
    check(clFinish(other));
  };
  for (int tag = 1; const std::string_view step : arguments) {
    set_args(kernel, tag++, cl.x, step.ends_with('!') ? kOutOfBounds : 0);
    if (step.starts_with("unseen")) {
      check(cl.call("clEnqueueKernelXYZ", cl.own, kernel, 1, nullptr, &kOne, &kOne, 1, &gate,
                    nullptr));
    } else if (step == "finish") {
      finish();
      gate = create(clCreateUserEvent, cl.context);
    } else {
      launch(step.starts_with("other") ? other : cl.own, kernel, nullptr, {gate});
    }
  }
  finish();
}

/// Has one of PoCL's own functions, which is looked up with no platform, crash before a launch.
void without_platform(Arguments /*arguments*/) {
  const Extended cl;
  cl_kernel kernel = cl.storer(1, cl.x);
  cl_event gate = create(clCreateUserEvent, cl.context);
  const std::array<size_t, 3> origin = {0, 0, 0};
  const std::array<size_t, 3> region = {4, 1, 1};
  std::array<char, 4> source{};
  check(call_address(clGetExtensionFunctionAddress("clEnqueueSVMMemcpyRectPOCL"), cl.own, CL_FALSE,
                     kOutOfBounds, source.data(), origin.data(), origin.data(), region.data(), 4, 4,
                     4, 4, 1, &gate, nullptr));
  launch(cl.own, kernel);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(cl.own));
}

/// Acts as a newer loader, whose table ends with a function that launches a kernel. That kernel
/// crashes, ahead of an innocent launch.
void newer_loader(Arguments /*arguments*/) {
  const Extended cl;
  std::array<void*, 200> next{};
  next.back() = reinterpret_cast<void*>(
      (*reinterpret_cast<const cl_icd_dispatch**>(cl.own))->clEnqueueNDRangeKernel);
  void* tap = dlopen(std::getenv("OPENCL_LAYERS"), RTLD_NOW);
  cl_uint entries = 0;
  void** table = nullptr;
  check(call_address(dlsym(tap, "clInitLayer"), next.size(), next.data(), &entries, &table));
  require(entries == next.size());
  cl_event gate = create(clCreateUserEvent, cl.context);
  check(call_address(table[entries - 1], cl.own, cl.storer(1, cl.x, kOutOfBounds), 1, nullptr,
                     &kOne, &kOne, 1, &gate, nullptr));
  launch(cl.own, cl.storer(2, cl.x));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(cl.own));
}

/// Takes one function from each of two platforms, and only then prints what each returns.
void two_platforms(Arguments /*arguments*/) {
  std::array<cl_platform_id, 2> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
  const auto look_up = [](cl_platform_id platform) {
    require(clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueNothingXYZ") == nullptr);
    return clGetExtensionFunctionAddressForPlatform(platform, "clRetainCommandBufferKHR");
  };
  const std::array functions = {look_up(platforms[0]), look_up(platforms[1])};
  require(look_up(platforms[0]) == functions[0]);
  for (void* function : functions) {
    std::printf("%d\n", call_address(function, nullptr));
  }
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"usm", usm},
                       {"device_address", device_address},
                       {"arm_svm", arm_svm},
                       {"queues", queues},
                       {"unknown_functions", unknown_functions},
                       {"steps", steps},
                       {"newer_loader", newer_loader},
                       {"two_platforms", two_platforms},
                       {"without_platform", without_platform}});
}
