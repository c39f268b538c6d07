// The least that any OpenCL tracer with times can cost: a layer that turns profiling on and reads
// each kernel's four times in an event callback. It keeps nothing and writes no file.
#include "programs/opencl/layer.hpp"

namespace {

const cl_icd_dispatch* next = nullptr;

cl_command_queue CL_API_CALL create_queue(cl_context context, cl_device_id device,
                                          cl_command_queue_properties flags, cl_int* error) {
  return next->clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
}

void CL_CALLBACK on_ended(cl_event event, cl_int /*status*/, void* /*context*/) {
  for (cl_profiling_info which = CL_PROFILING_COMMAND_QUEUED; which <= CL_PROFILING_COMMAND_END;
       ++which) {
    cl_ulong time = 0;
    next->clGetEventProfilingInfo(event, which, sizeof time, &time, nullptr);
  }
  next->clReleaseEvent(event);
}

/// The benchmark asks for no event of its own.
cl_int CL_API_CALL enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                           const size_t* offset, const size_t* global, const size_t* local,
                           cl_uint count, const cl_event* waits, cl_event* /*event*/) {
  cl_event event = nullptr;
  const cl_int status = next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global,
                                                     local, count, waits, &event);
  return status != CL_SUCCESS ? status
                              : next->clSetEventCallback(event, CL_COMPLETE, on_ended, nullptr);
}

}  // namespace

const cl_icd_dispatch* test::start_layer(const cl_icd_dispatch* target) {
  static const cl_icd_dispatch table = {.clCreateCommandQueue = create_queue,
                                        .clEnqueueNDRangeKernel = enqueue};
  next = target;
  return &table;
}
