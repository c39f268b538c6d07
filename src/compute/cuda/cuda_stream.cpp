// Issues launches, copies and fills to a CUDA stream, and follows them with events.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "compute/cuda/block_choice.hpp"
#include "compute/cuda/parts.hpp"

namespace kerntap::compute::cuda {
namespace {

constexpr size_t kMostSpareEvents = 4096;

/// The context must be current.
class OwnedEvent {
 public:
  OwnedEvent(Context& context, bool timed)
      : context_(context), spare_(context.spare_events.at(timed ? 1 : 0)) {
    std::unique_lock lock(context_.spare_lock);
    if (spare_.empty()) {
      lock.unlock();
      check(api().create_event(&handle_, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
    } else {
      handle_ = spare_.back();
      spare_.pop_back();
    }
  }
  OwnedEvent(const OwnedEvent&) = delete;
  OwnedEvent& operator=(const OwnedEvent&) = delete;

  /// A stream waits for the event as it was recorded at that moment, so the event can be reused at
  /// once.
  // NOLINTNEXTLINE(bugprone-exception-escape): where there is a context, the driver has started.
  ~OwnedEvent() {
    std::unique_lock lock(context_.spare_lock);
    if (spare_.size() < kMostSpareEvents) {
      spare_.push_back(handle_);
    } else {
      lock.unlock();
      api().destroy_event(handle_);
    }
  }

  [[nodiscard]] CUevent handle() const { return handle_; }

 private:
  Context& context_;
  std::vector<CUevent>& spare_;
  CUevent handle_ = nullptr;
};

class CudaMarker final : public Marker {
 public:
  CudaMarker(Context& context, bool timed) : end(context, timed), context_(context.handle) {
    if (timed) {
      begin.emplace(context, true);
    }
  }

  [[nodiscard]] std::string wait() const override {
    const Current current(context_);
    const CUresult result = api().event_wait(end.handle());
    return result == CUDA_SUCCESS ? "" : result_text(result);
  }

  [[nodiscard]] std::optional<std::string> poll() const override {
    const Current current(context_);
    const CUresult result = api().query(end.handle());
    if (result == CUDA_ERROR_NOT_READY) {
      return std::nullopt;
    }
    return result == CUDA_SUCCESS ? "" : result_text(result);
  }

  [[nodiscard]] std::chrono::nanoseconds duration() const override {
    const Current current(context_);
    float milliseconds = 0;
    check(api().elapsed_ms(&milliseconds, begin_handle(), end.handle()));
    return std::chrono::nanoseconds(std::llround(static_cast<double>(milliseconds) * 1e6));
  }

  [[nodiscard]] CUevent begin_handle() const { return begin ? begin->handle() : nullptr; }

  std::optional<OwnedEvent> begin;
  OwnedEvent end;

 private:
  CUcontext context_;
};

void allow_shared(CudaFunction& function, size_t bytes) {
  const std::scoped_lock lock(function.mutex);
  if (bytes > function.allowed_shared_bytes) {
    check(api().set_function_attribute(function.handle(),
                                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       static_cast<int>(bytes)));
    function.allowed_shared_bytes = bytes;
  }
}

CUdeviceptr address_of(const void* handle) {
  return reinterpret_cast<CUdeviceptr>(handle);
}

class CudaStream final : public Stream {
 public:
  explicit CudaStream(Context& context) : context_(context) {
    const Current current(context_.handle);
    check(cu_.create_stream(&stream_, CU_STREAM_NON_BLOCKING));
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;
  ~CudaStream() override { cu_.destroy_stream(stream_); }

  [[nodiscard]] void* native() const override { return stream_; }

  std::shared_ptr<Marker> mark() override {
    const Current current(context_.handle);
    auto marker = std::make_shared<CudaMarker>(context_, false);
    check(cu_.record(marker->end.handle(), stream_));
    return marker;
  }

  std::shared_ptr<Marker> issue(const Operation& operation, const Markers& waits) override {
    const Current current(context_.handle);
    for (const std::shared_ptr<Marker>& wait : waits) {
      check(cu_.stream_wait(stream_, static_cast<const CudaMarker&>(*wait).end.handle(), 0));
    }
    auto marker = operation.timed ? std::make_shared<CudaMarker>(context_, true) : nullptr;
    if (marker) {
      check(cu_.record(marker->begin_handle(), stream_));
    }
    check(operation.kind == Operation::Kind::kKernel
              ? launch(operation)
              : transfer(operation.kind, operation.transfer));
    // The work has been issued, so any fault from here on is reported by the wait for it.
    if (marker && cu_.record(marker->end.handle(), stream_) != CUDA_SUCCESS) {
      return nullptr;
    }
    return marker;
  }

 private:
  CUresult launch(const Operation& operation) {
    auto& function = static_cast<CudaFunction&>(*operation.function);
    const Geometry& geometry = operation.geometry;
    if (geometry.shared_bytes > function.allowed_shared_bytes) {
      allow_shared(function, geometry.shared_bytes);
    }
    const std::array<size_t, 3> sides =
        geometry.has_block() ? geometry.block
                             : choose_block(geometry, {function.best_block, function.block_limits,
                                                       context_.grid_limits});
    std::array<unsigned, 3> grid{};
    std::array<unsigned, 3> block{};
    for (size_t axis = 0; axis < 3; ++axis) {
      const size_t groups = divide_up(geometry.threads[axis], sides[axis]);
      if (groups > context_.grid_limits[axis]) {
        throw ComputeError(fmt::format("{} groups in {} are too many; the limit is {}", groups,
                                       "xyz"[axis], context_.grid_limits[axis]));
      }
      grid[axis] = static_cast<unsigned>(groups);
      block[axis] = static_cast<unsigned>(sides[axis]);
    }
    if (values_.size() < operation.arguments.size()) [[unlikely]] {
      values_.resize(operation.arguments.size());
    }
    std::ranges::transform(operation.arguments, values_.begin(),
                           [](const Argument& one) { return const_cast<void*>(one.data); });
    return cu_.launch(function.handle(), grid[0], grid[1], grid[2], block[0], block[1], block[2],
                      static_cast<unsigned>(geometry.shared_bytes), stream_, values_.data(),
                      nullptr);
  }

  [[nodiscard]] CUresult transfer(Operation::Kind kind, const Transfer& what) const {
    const CUdeviceptr target = address_of(what.target) + what.offset;
    switch (kind) {
      case Operation::Kind::kWrite:
        return cu_.write(target, what.source, what.bytes, stream_);
      case Operation::Kind::kRead:
        return cu_.read(what.target, address_of(what.source) + what.offset, what.bytes, stream_);
      case Operation::Kind::kCopy:
        return cu_.copy(target, address_of(what.source), what.bytes, stream_);
      case Operation::Kind::kFill:
        return fill(target, what);
      default:
        return CUDA_SUCCESS;
    }
  }

  [[nodiscard]] CUresult fill(CUdeviceptr target, const Transfer& what) const {
    std::array<unsigned, 4> words{};
    std::memcpy(words.data(), what.pattern.data(), sizeof words);
    if (what.pattern_bytes == 1) {
      return cu_.fill_8(target, static_cast<unsigned char>(words[0]), what.bytes, stream_);
    }
    if (what.pattern_bytes == 2) {
      return cu_.fill_16(target, static_cast<unsigned short>(words[0]), what.bytes / 2, stream_);
    }
    // The driver's widest value has 4 bytes, so each other word is a column of its own.
    CUresult result = cu_.fill_32(target, words[0], what.bytes / 4, stream_);
    for (size_t word = 1; word < what.pattern_bytes / 4 && result == CUDA_SUCCESS; ++word) {
      if (words[word] != words[0]) {
        result = cu_.fill_rows(target + (4 * word), what.pattern_bytes, words[word], 1,
                               what.bytes / what.pattern_bytes, stream_);
      }
    }
    return result;
  }

  const Api& cu_ = api();
  Context& context_;
  CUstream stream_ = nullptr;
  std::vector<void*> values_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(Context& context) {
  return std::make_unique<CudaStream>(context);
}

}  // namespace kerntap::compute::cuda
