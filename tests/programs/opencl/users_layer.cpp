// A user's own OpenCL layer. It prints a line for each launch that it sees.
#include <cstdio>

#include "programs/opencl/layer.hpp"

namespace {

const cl_icd_dispatch* next = nullptr;

cl_int CL_API_CALL enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                           const size_t* offset, const size_t* global, const size_t* local,
                           cl_uint count, const cl_event* waits, cl_event* event) {
  std::puts(event == nullptr ? "layer saw a launch" : "layer saw a launch with an event");
  std::fflush(stdout);
  return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                      waits, event);
}

}  // namespace

const cl_icd_dispatch* test::start_layer(const cl_icd_dispatch* target) {
  static const cl_icd_dispatch table = {.clEnqueueNDRangeKernel = enqueue};
  next = target;
  return &table;
}
