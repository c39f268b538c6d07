#include "taps/cuda/capture/kernel_capture.hpp"

#include <string_view>

#include "probes/capture/chooser.hpp"
#include "taps/common/host_calls.hpp"
#include "taps/cuda/capture/description.hpp"
#include "taps/cuda/catching/caught_call.hpp"

namespace kerntap::cuda {
namespace {

/// A capture between its call's two handlers.
struct OpenCapture {
  KernelCapture kernel;
  std::optional<QuietDevice> quiet;
};

thread_local OpenCapture* open_capture = nullptr;

}  // namespace

bool KernelCapture::begin(const Work& work, Origin origin,
                          const std::function<const QuietDevice&()>& prepare) noexcept {
  return capture_.begin([&] {
    require_capturable(work);
    const QuietDevice& quiet = prepare();
    describe_for_capture(quiet.context(), work, capture_);
    if (quiet.has_neighbours()) {
      capture_.start().caveats.emplace_back(
          "Other streams may have been running while it was captured, and may have changed its "
          "memory.");
    }
    capture_.save_inputs(memory_.emplace(quiet.context(), !quiet.has_neighbours()),
                         probes::AddressMap(KERNTAP_BACKEND_CUDA, origin == Origin::kStream));
  });
}

void KernelCapture::finish(capture::End ending) noexcept {
  if (memory_) {
    capture_.finish(std::move(ending), *memory_);
  }
}

[[gnu::cold, gnu::noinline]] void begin_capture(capture::Start start,
                                                const Destination& destination, const Work& work) {
  const int64_t begin_ns = start.host_ns;
  std::unique_ptr<OpenCapture> open(new OpenCapture{KernelCapture(std::move(start))});
  const auto prepare = [&]() -> const QuietDevice& {
    if (std::string_view(CaughtCall::of_thread().name()).ends_with("MultiDevice")) {
      throw probes::Refused("it is one launch on several devices");
    }
    if (destination.stream == nullptr) {
      throw probes::Refused("its stream is invalid, or its device has faulted");
    }
    open->quiet.emplace(destination.stream->context(), destination.handle);
    destination.stream->note_finished(destination.stream->last_launch());
    return *open->quiet;
  };
  if (open->kernel.begin(work, KernelCapture::Origin::kStream, prepare)) {
    open_capture = open.release();
  }
  taps::note_overhead(KERNTAP_BACKEND_CUDA, taps::kCaptureOverhead, begin_ns);
}

[[gnu::cold, gnu::noinline]] void finish_capture(const Call& call) {
  const std::unique_ptr<OpenCapture> open(std::exchange(open_capture, nullptr));
  if (!open || !open->quiet) {
    return;
  }
  const int64_t begin_ns = kerntap_recorder_now_ns();
  open->kernel.finish(call.result == CUDA_SUCCESS
                          ? open->quiet->wait_for_stream()
                          : capture::End{capture::End::Kind::kFailed, error_name(call.result)});
  taps::note_overhead(KERNTAP_BACKEND_CUDA, taps::kCaptureOverhead, begin_ns);
}

}  // namespace kerntap::cuda
