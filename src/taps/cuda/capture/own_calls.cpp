#include "taps/cuda/capture/own_calls.hpp"

#include <mutex>
#include <unordered_set>

#include "probes/capture/capture_files.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::cuda {
namespace {

struct OwnCorrelations {
  std::mutex mutex;
  std::unordered_set<uint32_t> all;
};

thread_local OwnCalls* innermost = nullptr;

}  // namespace

OwnCalls::OwnCalls(CUcontext context, std::function<void(uint32_t)> expect_records)
    : pushed_(context),
      expect_records_(std::move(expect_records)),
      outer_(std::exchange(innermost, this)) {}

OwnCalls::~OwnCalls() {
  innermost = outer_;
}

void OwnCalls::correlate(uint32_t correlation) {
  if (innermost != nullptr && innermost->expect_records_) {
    innermost->expect_records_(correlation);
  } else if (innermost != nullptr) {
    auto& own = taps::immortal<OwnCorrelations>();
    const std::scoped_lock lock(own.mutex);
    own.all.insert(correlation);
  }
}

bool OwnCalls::includes(uint32_t correlation) {
  auto& own = taps::immortal<OwnCorrelations>();
  const std::scoped_lock lock(own.mutex);
  return own.all.contains(correlation);
}

void require_success(const char* function, CUresult status) {
  if (status != CUDA_SUCCESS) {
    throw probes::Refused(std::string(function) + " gave " + error_name(status));
  }
}

}  // namespace kerntap::cuda
