// Replays a capture on an NVIDIA GPU. It launches no kernel but the captured one, so a profiler or
// a debugger sees nothing else.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <map>

#include "replay/cuda/fixed_memory.hpp"
#include "replay/cuda/loaded_kernel.hpp"

namespace kerntap::replay {
namespace cuda {
namespace {

using compute::cuda::capability_of;

std::string name_of(CUdevice device) {
  std::array<char, 256> name{};
  api().device_name(name.data(), name.size() - 1, device);
  return name.data();
}

/// The first device with the capture's architecture, among all or the one that the user has named.
CUdevice choose_device(const Job& job) {
  const capture::Start& start = job.capture.start;
  int count = 0;
  require(api().device_count(&count), "counting the GPUs");
  std::vector<std::string> others;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    require(api().device(&device, ordinal), "opening a GPU");
    const std::string architecture = fmt::format("sm_{}", capability_of(device));
    if (architecture == start.architecture &&
        (!job.request.device || std::cmp_equal(*job.request.device, ordinal))) {
      return device;
    }
    others.push_back(fmt::format("{} is {} ({})", ordinal, name_of(device), architecture));
  }
  throw ReplayError(fmt::format(
      "it has machine code for {} ({}), and needs a GPU of that architecture{}; here GPU {}",
      start.architecture, start.device, job.request.device ? " as its --device" : "",
      fmt::join(others, ", and ")));
}

CUcontext open_context(CUdevice device) {
  CUcontext context = nullptr;
  require(api().primary_context(&context, device), "making a context");
  require(api().set_context(context), "making a context");
  return context;
}

/// Holds a stream up until the events and the kernel behind it have all been issued, so that the
/// time between the events is the kernel's alone. Under a profiler the launch call itself waits for
/// the kernel, so the gate also opens by itself.
struct Gate {
  static void CUDA_CB hold(void* gate) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    while (!static_cast<Gate*>(gate)->is_open && std::chrono::steady_clock::now() < deadline) {
    }
  }

  std::atomic<bool> is_open = false;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(const Job& job)
      : device_(choose_device(job)),
        context_(open_context(device_)),
        memory_(job.capture, device_, context_) {
    kernels_.try_emplace(Variant::kCaptured, job, Variant::kCaptured, capability_of(device_));
    if (job.request.edit.changes_anything()) {
      kernels_.try_emplace(Variant::kEdited, job, Variant::kEdited, capability_of(device_));
    }
    for (const capture::Region& region : job.capture.start.regions) {
      missing_variables_.emplace_back(
          region.kind == capture::Region::Kind::kVariable ? region.bytes() : 0, '\0');
    }
    require(api().allocate(&scratch_, kScratchBytes), "allocating memory for its timing");
    for (CUevent& event : events_) {
      require(api().create_event(&event, 0), "making an event");
    }
  }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override {
    std::ranges::for_each(events_, api().destroy_event);
    api().free(scratch_);
  }

  [[nodiscard]] std::string name() const override { return name_of(device_); }
  void select(Variant variant) override { kernel_ = &kernels_.at(variant); }
  [[nodiscard]] const Translation& translation() const override { return kernel_->translation(); }

  void write(size_t region, uint64_t offset, std::span<const char> bytes) override {
    if (const CUdeviceptr address = kernel_->address_of(region); address != 0) {
      api().set_context(context_);
      require(more().cuMemcpyHtoD_v2(address + offset, bytes.data(), bytes.size()),
              "restoring its memory");
    } else {
      std::ranges::copy(bytes, &missing_variables_[region][offset]);
    }
  }

  void read(size_t region, uint64_t offset, std::span<char> out) override {
    if (const CUdeviceptr address = kernel_->address_of(region); address != 0) {
      api().set_context(context_);
      require(more().cuMemcpyDtoH_v2(out.data(), address + offset, out.size()),
              "reading the results");
    } else {
      missing_variables_[region].copy(out.data(), out.size(), offset);
    }
  }

  uint64_t take_stray_write() override { return memory_.take_stray_write(); }

  Run run(int64_t timeout_ns) override {
    const auto [empty, start, end] = events_;
    require(api().synchronize(), "restoring its memory");
    gate_.is_open = false;
    require(more().cuLaunchHostFunc(nullptr, Gate::hold, &gate_), "preparing its launch");
    keep_busy();
    api().record(empty, nullptr);
    api().record(start, nullptr);
    CUresult status = kernel_->launch();
    status = status == CUDA_SUCCESS ? api().record(end, nullptr) : status;
    gate_.is_open = true;
    const auto has_ended = [&, last = end] {
      return (status = api().query(last)) != CUDA_ERROR_NOT_READY;
    };
    if (status == CUDA_SUCCESS && !poll(timeout_ns, has_ended)) {
      return {.is_running = true};
    }
    // Only a wait makes the driver print what the kernel has printed or asserted.
    const CUresult waited = api().synchronize();
    if (status = status != CUDA_SUCCESS ? status : waited; status != CUDA_SUCCESS) {
      return {.error = compute::cuda::result_text(status)};
    }
    // Two events with nothing between them show how much of the time is the events' own.
    return {.time_ns = std::max<int64_t>(0, elapsed_ns(start, end) - elapsed_ns(empty, start))};
  }

 private:
  /// An idle GPU takes some microseconds longer over its first kernel, which it does not in a busy
  /// program. A few fills wake it up, and are no kernels to a profiler.
  void keep_busy() const {
    for (int fill = 0; fill < 4; ++fill) {
      api().fill_32(scratch_, 1, kScratchBytes / sizeof(unsigned), nullptr);
    }
  }

  static int64_t elapsed_ns(CUevent from, CUevent to) {
    float milliseconds = 0;
    require(api().elapsed_ms(&milliseconds, from, to), "timing its launch");
    return std::llround(milliseconds * 1e6);
  }

  static constexpr size_t kScratchBytes = size_t{16} << 20;

  CUdevice device_;
  CUcontext context_;
  FixedMemory memory_;
  std::map<Variant, LoadedKernel> kernels_;
  LoadedKernel* kernel_ = nullptr;
  /// By region. A variable that the edited module lacks lives here, where no kernel changes it.
  std::vector<std::string> missing_variables_;
  std::array<CUevent, 3> events_{};
  CUdeviceptr scratch_ = 0;
  Gate gate_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Device> open_cuda(const Job& job) {
  return std::make_unique<cuda::CudaDevice>(job);
}

}  // namespace kerntap::replay
