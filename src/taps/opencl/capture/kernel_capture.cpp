#include "taps/opencl/capture/kernel_capture.hpp"

#include <algorithm>
#include <array>

#include "taps/common/survive.hpp"
#include "taps/opencl/capture/arguments.hpp"
#include "taps/opencl/code/kernel.hpp"
#include "taps/opencl/code/programs.hpp"
#include "taps/opencl/error_name.hpp"

namespace kerntap::opencl {
namespace {

using probes::Refused;

/// Work that waits for a user event cannot end while the capture holds the program up.
constexpr int64_t kPatienceWithUserEventsNs = 2'000'000'000;

std::vector<uint64_t> extents_of(const size_t* extents, cl_uint dimensions) {
  return extents != nullptr ? std::vector<uint64_t>(extents, extents + dimensions)
                            : std::vector<uint64_t>();
}

/// The driver copies only those binaries for which it is given room. But PoCL 3 writes through a
/// null pointer, so each gets room.
std::string binary_of(const Dispatch& next, cl_program program, cl_device_id device) {
  const auto devices =
      query_array<cl_device_id>(next.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
  std::vector<std::string> binaries;
  for (const size_t bytes :
       query_array<size_t>(next.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES)) {
    binaries.emplace_back(bytes, '\0');
  }
  std::vector<char*> starts(binaries.size());
  std::ranges::transform(binaries, starts.begin(), [](std::string& one) { return one.data(); });
  // A program lists the whole device, and not the sub-device that runs it.
  const auto place = static_cast<size_t>(std::ranges::find(devices, device) - devices.begin());
  const bool has_any =
      !binaries.empty() &&
      next.clGetProgramInfo(program, CL_PROGRAM_BINARIES, starts.size() * sizeof(char*),
                            static_cast<void*>(starts.data()), nullptr) == CL_SUCCESS;
  return has_any ? binaries[place < binaries.size() ? place : 0] : "";
}

}  // namespace

std::unique_ptr<KernelCapture> KernelCapture::begin(probes::Candidate& candidate, Enqueue& enqueue,
                                                    cl_kernel kernel,
                                                    const Geometry& geometry) noexcept {
  std::unique_ptr<KernelCapture> made;
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    std::optional<capture::Start> start = candidate.count(enqueue.launch());
    if (!start) {
      return;
    }
    const int64_t begin_ns = start->host_ns;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): or_count handles it.
    made.reset(new KernelCapture(enqueue, std::move(*start)));
    if (!made->capture_.begin([&] { made->save_start(kernel, geometry); })) {
      made.reset();
    }
    taps::note_overhead(KERNTAP_BACKEND_OPENCL, taps::kCaptureOverhead, begin_ns);
  });
  return made;
}

void KernelCapture::save_start(cl_kernel kernel, const Geometry& geometry) {
  if (enqueue_.queue() == nullptr || geometry.global == nullptr || geometry.dimensions < 1 ||
      geometry.dimensions > 3) {
    throw Refused("its queue or its global size is invalid");
  }
  const Dispatch& next = enqueue_.next();
  cl_device_id device = enqueue_.queue()->device_handle;
  capture::Start& start = capture_.start();
  start.device = query_text(next.clGetDeviceInfo, device, CL_DEVICE_NAME);
  start.architecture = query_text(next.clGetDeviceInfo, device, CL_DRIVER_VERSION);
  start.grid = extents_of(geometry.global, geometry.dimensions);
  start.block = extents_of(geometry.local, geometry.dimensions);
  start.offset = extents_of(geometry.offset, geometry.dimensions);
  const probes::AddressMap map(KERNTAP_BACKEND_OPENCL, false);
  std::vector<ObjectMemory::Source> sources =
      add_arguments(next, Kernel::of(kernel)->state_on(device).arguments, map, start);
  wait_for_earlier_work();
  add_code(query<cl_program>(next.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), device);
  memory_.emplace(next, query<cl_context>(next.clGetKernelInfo, kernel, CL_KERNEL_CONTEXT), device,
                  std::move(sources));
  memory_->refresh(start.regions);
  capture_.save_inputs(*memory_, map);
}

/// A marker with the launch's own wait list ends exactly when the launch could start.
void KernelCapture::wait_for_earlier_work() {
  const Dispatch& next = enqueue_.next();
  const EventParameters& events = enqueue_.events();
  cl_event marker = nullptr;
  require_success("clEnqueueMarkerWithWaitList",
                  next.clEnqueueMarkerWithWaitList(enqueue_.queue_handle(), events.wait_count,
                                                   events.wait_list, &marker));
  const std::unique_ptr<_cl_event, decltype(Dispatch::clReleaseEvent)> owner(marker,
                                                                             next.clReleaseEvent);
  probes::require_earlier_work_finished(wait_for(marker));
  enqueue_.queue()->settle();
}

capture::End KernelCapture::wait_for(cl_event event) {
  const Dispatch& next = enqueue_.next();
  next.clFlush(enqueue_.queue_handle());
  const bool may_wait_for_program = has_unset_user_events() && !memory_;
  return probes::wait_for(
      may_wait_for_program ? probes::capture_patience_ns(kPatienceWithUserEventsNs)
                           : probes::capture_patience_ns(),
      [&] {
        cl_int status = CL_QUEUED;
        const cl_int asked = next.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                 sizeof status, &status, nullptr);
        status = asked != CL_SUCCESS ? asked : status;
        return probes::Progress{status == CL_COMPLETE, status < 0 ? error_name(status) : ""};
      });
}

void KernelCapture::add_code(cl_program program, cl_device_id device) {
  const Dispatch& next = enqueue_.next();
  capture::Start& start = capture_.start();
  start.binary = capture_.store(binary_of(next, program, device));
  start.source = capture_.store(source_of(next, program));
  start.options = query_text(next.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
  if (start.binary.bytes + start.source.bytes == 0) {
    throw Refused("its program has neither a binary nor a source, like a built-in kernel");
  }
  if (query<size_t>(next.clGetProgramBuildInfo, program, device,
                    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) > 0) {
    start.caveats.emplace_back(
        "Its program has global variables, which OpenCL cannot read. A replay starts them afresh.");
  }
}

void KernelCapture::finish(cl_int status) noexcept {
  const int64_t begin_ns = kerntap_recorder_now_ns();
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    using Kind = capture::End::Kind;
    capture::End ending = status == CL_SUCCESS ? wait_for(*enqueue_.event())
                                               : capture::End{Kind::kFailed, error_name(status)};
    if (!memory_) {
      return;
    }
    try {
      if (ending.kind == Kind::kFinished) {
        memory_->refresh(capture_.start().regions);
      }
    } catch (const Refused& refused) {
      ending = {.kind = Kind::kUnsaved, .detail = refused.what()};
    }
    capture_.finish(std::move(ending), *memory_);
  });
  taps::note_overhead(KERNTAP_BACKEND_OPENCL, taps::kCaptureOverhead, begin_ns);
}

void refuse_if_chosen(probes::Candidate& candidate, uint64_t launch) {
  if (std::optional<capture::Start> start = candidate.count(launch)) {
    probes::LaunchCapture(std::move(*start))
        .refuse("it is in a command buffer, which cannot be stopped between its commands");
  }
}

}  // namespace kerntap::opencl
