#include "taps/cuda/launches/probing.hpp"
#include "taps/cuda/contexts.hpp"

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <string>

namespace kerntap::cuda {
namespace {

[[gnu::cold]] probes::Result refusal_of(const char* function, CUresult status) {
  return probes::Refusal{
      .cause = std::string(function) + " gave " + error_name(status),
      .stops_program_too = status == CUDA_ERROR_INVALID_CONTEXT || is_fault(status)};
}

probes::Result result_of(const char* function, CUresult status) {
  return status == CUDA_SUCCESS ? std::nullopt : refusal_of(function, status);
}

/// The device of the calling thread's current context.
class CurrentDevice final : public probes::Device {
 public:
  probes::Result allocate(size_t bytes, probes::Memory& made) override {
    const RelaxedCapture relaxed;
    CUdeviceptr address = 0;
    const CUresult status = driver().allocate(&address, bytes);
    made = address;
    return result_of("cuMemAlloc", status);
  }

  probes::Result map(void* host, size_t bytes, probes::Memory& made) override {
    const RelaxedCapture relaxed;
    CUresult status = driver().register_host(host, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
    CUdeviceptr address = 0;
    if (status == CUDA_SUCCESS) {
      status = driver().device_address(&address, host, 0);
    }
    made = address;
    return result_of("cuMemHostRegister", status);
  }
};

class ProbedStream final : public probes::Stream {
 public:
  explicit ProbedStream(const Destination& destination)
      : probes::Stream(KERNTAP_BACKEND_CUDA, destination.stream->number()),
        context_(current_context()),
        handle_(destination.handle),
        ordinal_(destination.ordinal()) {}

  [[nodiscard]] probes::Context context() const override { return context_; }

  [[nodiscard]] std::shared_ptr<probes::Device> device() const override {
    return std::make_shared<CurrentDevice>();
  }

  /// If the driver does not say, the memory is taken to be this stream's.
  [[nodiscard]] std::optional<probes::Context> owner_of(probes::Memory memory) const override {
    uint32_t ordinal = ordinal_;
    driver().pointer_attribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, memory);
    if (ordinal != ordinal_) {
      return std::nullopt;
    }
    CUcontext owner = nullptr;
    driver().pointer_attribute(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_CONTEXT, memory);
    return owner != nullptr ? owner : context_;
  }

  probes::Result write32(probes::Memory address, uint32_t value) override {
    return result_of("cuStreamWriteValue32", driver().write_value(handle_, address, value, 0));
  }

  probes::Result write64(probes::Memory address, uint64_t value) override {
    return result_of("cuStreamWriteValue64", driver().write_wide_value(handle_, address, value, 0));
  }

 private:
  CUcontext context_;
  CUstream handle_;
  uint32_t ordinal_;
};

/// What is kept between a call's two handlers, for one of the streams that it launches into.
struct OpenCall {
  OpenCall(const Destination& destination, std::span<const probes::Launch> launches)
      : stream(destination), probed(stream, launches) {}

  ProbedStream stream;
  probes::ProbedCall probed;
  OpenCall* earlier = nullptr;
};

/// The streams of the call that a thread is in, as a list. There is hardly ever more than one, so
/// the first needs no allocation. These are plain members, since a thread_local here must have no
/// destructor.
struct OpenCalls {
  OpenCall* newest;
  alignas(OpenCall) std::array<std::byte, sizeof(OpenCall)> first;
};
thread_local OpenCalls open_calls{};

}  // namespace

void begin_probing(const Destination& destination, std::span<const probes::Launch> launches) {
  if (destination.stream != nullptr) {
    OpenCalls& calls = open_calls;
    auto* open = calls.newest == nullptr ? new (calls.first.data()) OpenCall(destination, launches)
                                         : new OpenCall(destination, launches);
    open->earlier = std::exchange(calls.newest, open);
  }
}

[[gnu::noinline]] void finish_probing(const Call& call) {
  OpenCall*& newest = open_calls.newest;
  while (newest != nullptr) {
    OpenCall* open = std::exchange(newest, newest->earlier);
    open->probed.finish({.accepted = call.result == CUDA_SUCCESS});
    if (newest == nullptr) {
      std::destroy_at(open);
    } else {
      delete open;
    }
  }
  probes::collect();
}

}  // namespace kerntap::cuda
