// Replays a capture on an OpenCL device.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "replay/opencl/objects.hpp"

namespace kerntap::replay {
namespace opencl {
namespace {

std::string text_of(cl_device_id device, cl_device_info which) {
  return text_answer(api().clGetDeviceInfo, device, which);
}

/// The device that the user has named, or else the first with the captured device's name.
cl_device_id choose_device(const Job& job) {
  const std::vector<cl_device_id> devices = compute::opencl::find_devices();
  std::vector<std::string> others;
  for (size_t index = 0; index < devices.size(); ++index) {
    const std::string name = text_of(devices[index], CL_DEVICE_NAME);
    if (job.request.device ? *job.request.device == index : name == job.capture.start.device) {
      return devices[index];
    }
    others.push_back(fmt::format("{} is {}", index, name));
  }
  throw ReplayError(fmt::format(
      "{}; here device {}; --device N builds its source for one of those, whose results may differ",
      job.request.device ? fmt::format("there is no device {}", *job.request.device)
                         : "it was captured on " + job.capture.start.device,
      fmt::join(others, ", and ")));
}

Session open_session(cl_device_id device) {
  cl_context context =
      make("making a context", api().clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  return {device, context,
          make("making a queue", api().clCreateCommandQueue, context, device,
               cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE})};
}

cl_program build(const Session& session, cl_program program, const std::string& options,
                 const std::string& name) {
  if (const cl_int status =
          api().clBuildProgram(program, 1, &session.device, options.c_str(), nullptr, nullptr);
      status != CL_SUCCESS) {
    throw CompileError(
        fmt::format("{} does not build: {}", name, compute::opencl::status_text(status)),
        text_answer(api().clGetProgramBuildInfo, program, session.device, CL_PROGRAM_BUILD_LOG));
  }
  return program;
}

cl_program build_source(const Session& session, const std::string& source,
                        const std::string& options, const std::string& name) {
  const char* text = source.c_str();
  return build(
      session,
      make("reading " + name, api().clCreateProgramWithSource, session.context, 1U, &text, nullptr),
      options, name);
}

/// The binary is the very code that ran, and needs none of the program's headers. But only the same
/// driver on the same kind of device can be trusted with it.
cl_program captured_program(const Job& job, const Session& session) {
  const capture::Start& start = job.capture.start;
  if (start.binary.bytes == 0 || text_of(session.device, CL_DEVICE_NAME) != start.device ||
      text_of(session.device, CL_DRIVER_VERSION) != start.architecture) {
    if (start.source.bytes == 0) {
      throw ReplayError(
          fmt::format("it has no source, and its binary is only for {} with driver {}",
                      start.device, start.architecture));
    }
    return build_source(session, job.blocks.whole(start.source), start.options, "its source");
  }
  const std::string binary = job.blocks.whole(start.binary);
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  return build(session,
               make("loading its binary", api().clCreateProgramWithBinary, session.context, 1U,
                    &session.device, &size, &bytes, nullptr),
               "", "its binary");
}

cl_program edited_program(const Job& job, const Session& session) {
  const capture::Start& start = job.capture.start;
  const Edit& edit = job.request.edit;
  const std::string options = start.options + ' ' + edit.compile_options.value_or("");
  if (edit.code.empty()) {
    if (start.source.bytes == 0) {
      throw ReplayError("the capture has no source, so --compile-options needs --code");
    }
    return build_source(session, job.blocks.whole(start.source), options, "its source");
  }
  const std::string source = read_code(edit.code);
  if (source.find('\0') < source.size() - 1) {
    throw ReplayError(edit.code.string() + " is no text; an OpenCL launch takes OpenCL C source");
  }
  // OpenCL has no quoting in options, so the file's headers are found through the current folder.
  const std::filesystem::path here = std::filesystem::current_path();
  std::filesystem::current_path(std::filesystem::absolute(edit.code).parent_path());
  // Without this line, the compiler's messages name a temporary file of the driver.
  const std::string line = fmt::format("#line 1 {:?}\n", edit.code.string());
  cl_program program = build_source(session, line + source, options + " -I .", edit.code);
  std::filesystem::current_path(here);
  return program;
}

struct Launch {
  cl_kernel kernel;
  std::vector<size_t> global;
  std::vector<size_t> local;
  std::vector<size_t> offset;
};

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(const Job& job)
      : session_(open_session(choose_device(job))), objects_(job.capture, session_), job_(job) {}

  [[nodiscard]] std::string name() const override {
    return text_of(session_.device, CL_DEVICE_NAME);
  }

  void select(Variant variant) override {
    if (!launches_.contains(variant)) {
      launches_.emplace(variant, prepare(variant == Variant::kEdited ? job_.request.edit : Edit()));
    }
    launch_ = &launches_.at(variant);
  }

  [[nodiscard]] const Translation& translation() const override { return objects_.translation(); }

  void write(size_t region, uint64_t offset, std::span<const char> bytes) override {
    objects_.write(region, offset, bytes);
  }
  void read(size_t region, uint64_t offset, std::span<char> out) override {
    objects_.read(region, offset, out);
  }

  uint64_t take_stray_write() override { return objects_.take_stray_write(); }

  Run run(int64_t timeout_ns) override {
    const auto data_or_null = [](const std::vector<size_t>& extents) {
      return extents.empty() ? nullptr : extents.data();
    };
    objects_.copy_to_images();
    cl_event event = nullptr;
    cl_int status = api().clEnqueueNDRangeKernel(
        session_.queue, launch_->kernel, static_cast<cl_uint>(launch_->global.size()),
        data_or_null(launch_->offset), launch_->global.data(), data_or_null(launch_->local), 0,
        nullptr, &event);
    const auto has_ended = [&] {
      const cl_int asked = api().clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                sizeof status, &status, nullptr);
      status = asked != CL_SUCCESS ? asked : status;
      return status <= CL_COMPLETE;
    };
    api().clFlush(session_.queue);
    if (status == CL_SUCCESS && !poll(timeout_ns, has_ended)) {
      return {.is_running = true};
    }
    if (status = status != CL_SUCCESS ? status : api().clFinish(session_.queue);
        status != CL_SUCCESS) {
      return {.error = compute::opencl::status_text(status)};
    }
    objects_.copy_from_images();
    const auto time_of = [event](cl_profiling_info which) {
      return answer<int64_t>(api().clGetEventProfilingInfo, event, which);
    };
    const Run run{.time_ns =
                      time_of(CL_PROFILING_COMMAND_END) - time_of(CL_PROFILING_COMMAND_START)};
    api().clReleaseEvent(event);
    return run;
  }

 private:
  Launch prepare(const Edit& edit) {
    const capture::Start& start = job_.capture.start;
    if (edit.shared_bytes) {
      throw ReplayError("--shared is for CUDA; an OpenCL launch keeps its captured local memory");
    }
    cl_program program =
        edit.changes_code() ? edited_program(job_, session_) : captured_program(job_, session_);
    const std::string name = edit.entry.empty() ? start.symbol : edit.entry;
    cl_int status = CL_SUCCESS;
    Launch launch{more().clCreateKernel(program, name.c_str(), &status),
                  edit.grid.empty() ? start.grid : edit.grid,
                  edit.block.empty() ? start.block : edit.block, start.offset};
    if (status != CL_SUCCESS) {
      std::string names = text_answer(api().clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
      std::ranges::replace(names, ';', ' ');
      throw ReplayError(fmt::format(
          "the code has no kernel called {}; choose one of these with --entry: {}", name, names));
    }
    objects_.set_arguments(launch.kernel);
    const size_t dimensions = std::max(launch.global.size(), launch.local.size());
    launch.global.resize(dimensions, 1);
    launch.local.resize(launch.local.empty() ? 0 : dimensions, 1);
    launch.offset.resize(launch.offset.empty() ? 0 : dimensions, 0);
    return launch;
  }

  Session session_;
  Objects objects_;
  const Job& job_;
  std::map<Variant, Launch> launches_;
  const Launch* launch_ = nullptr;
};

}  // namespace
}  // namespace opencl

std::unique_ptr<Device> open_opencl(const Job& job) {
  return std::make_unique<opencl::OpenClDevice>(job);
}

}  // namespace kerntap::replay
