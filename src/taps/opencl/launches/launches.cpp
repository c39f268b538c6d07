// The three functions that enqueue a kernel.

#include "taps/common/survive.hpp"
#include "taps/opencl/capture/kernel_capture.hpp"
#include "taps/opencl/code/kernel.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/launches/enqueue.hpp"
#include "taps/opencl/launches/geometry.hpp"
#include "taps/opencl/twins/twin_launches.hpp"

namespace kerntap::opencl {
namespace {

void write_unnamed(Enqueue& enqueue, taps::FactList& facts, const char* label) {
  const kerntap_kernel kernel{
      .backend = KERNTAP_BACKEND_OPENCL, .kind = KERNTAP_KIND_KERNEL, .symbol = label};
  facts.add(KERNTAP_FACT_NO_ARGS, 1);
  enqueue.write(kerntap_recorder_kernel(&kernel), facts);
}

/// Returns the kernel's candidate for a capture, or null.
probes::Candidate* write_kernel(Enqueue& enqueue, cl_kernel handle, const Geometry& geometry) {
  probes::Candidate* candidate = nullptr;
  taps::or_count(KERNTAP_COUNTER_LOST_LAUNCHES, [&] {
    taps::FactList facts;
    geometry.add_to(facts);
    if (Kernel* kernel = Kernel::of(handle)) {
      candidate = kernel->write_launch(enqueue, facts);
    } else {
      write_unnamed(enqueue, facts, "(invalid kernel)");
    }
  });
  return candidate;
}

probes::LaunchDetails details_of(const Enqueue& enqueue, cl_kernel handle,
                                 const Geometry& geometry) {
  probes::LaunchDetails details;
  geometry.add_to(details.facts);
  if (Kernel* kernel = Kernel::of(handle)) {
    const Kernel::State state = kernel->state_on(enqueue.queue()->device_handle);
    details.kernel = state.id;
    for (const kerntap_arg& argument : state.arguments.for_launch(details.facts)) {
      details.add(argument);
    }
  }
  return details;
}

/// `forward` makes the driver's call with the kernel that it is given.
template <typename Forward>
cl_int enqueue_kernel(Enqueue& enqueue, cl_kernel kernel, const Geometry& geometry,
                      Forward forward) {
  probes::Candidate* candidate = write_kernel(enqueue, kernel, geometry);
  const std::unique_ptr<KernelCapture> capture =
      probes::is_open(candidate) ? KernelCapture::begin(*candidate, enqueue, kernel, geometry)
                                 : nullptr;
  cl_int status = CL_SUCCESS;
  if (probes::any_on()) {
    const auto details = [&] { return details_of(enqueue, kernel, geometry); };
    status = enqueue_probed_kernel(
        enqueue, kernel, {.id = enqueue.launch(), .details = std::ref(details)}, std::ref(forward));
  } else {
    enqueue.enter_driver();
    status = forward(kernel);
  }
  if (capture) [[unlikely]] {
    enqueue.leave_driver(status);
    capture->finish(status);
  }
  return enqueue.finish(status);
}

cl_int enqueue_range(const Dispatch& next, cl_command_queue queue, cl_kernel kernel,
                     cl_uint dimensions, const size_t* offset, const size_t* global,
                     const size_t* local, cl_uint count, const cl_event* waits, cl_event* out) {
  Enqueue enqueue(next, queue, {count, waits, out}, "clEnqueueNDRangeKernel");
  return enqueue_kernel(
      enqueue, kernel, {dimensions, offset, global, local}, [&](cl_kernel chosen) {
        return next.clEnqueueNDRangeKernel(queue, chosen, dimensions, offset, global, local, count,
                                           waits, enqueue.event());
      });
}

cl_int enqueue_task(const Dispatch& next, cl_command_queue queue, cl_kernel kernel, cl_uint count,
                    const cl_event* waits, cl_event* out) {
  constexpr size_t kOne = 1;
  Enqueue enqueue(next, queue, {count, waits, out}, "clEnqueueTask");
  return enqueue_kernel(enqueue, kernel, {1, nullptr, &kOne, &kOne}, [&](cl_kernel chosen) {
    return next.clEnqueueTask(queue, chosen, count, waits, enqueue.event());
  });
}

cl_int enqueue_native(const Dispatch& next, cl_command_queue queue,
                      void(CL_CALLBACK* function)(void*), void* block, size_t block_bytes,
                      cl_uint buffer_count, const cl_mem* buffers, const void** places,
                      cl_uint count, const cl_event* waits, cl_event* out) {
  Enqueue enqueue(next, queue, {count, waits, out}, "clEnqueueNativeKernel");
  taps::or_count(KERNTAP_COUNTER_LOST_LAUNCHES, [&] {
    taps::FactList facts;
    write_unnamed(enqueue, facts, "(native kernel)");
  });
  return enqueue.finish(call_driver(enqueue, [&] {
    return next.clEnqueueNativeKernel(queue, function, block, block_bytes, buffer_count, buffers,
                                      places, count, waits, enqueue.event());
  }));
}

}  // namespace

void add_launch_handlers(Handlers& handlers) {
  Dispatch& table = handlers.table;
  table.clEnqueueNDRangeKernel = kEntry<enqueue_range>;
  table.clEnqueueTask = kEntry<enqueue_task>;
  table.clEnqueueNativeKernel = kEntry<enqueue_native>;
}

}  // namespace kerntap::opencl
