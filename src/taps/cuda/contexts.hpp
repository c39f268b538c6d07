// The driver's contexts. When one ends, so do its memory, its streams and its code.
#pragma once

#include <cstdint>

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// The calling thread's, or null.
inline CUcontext current_context() {
  CUcontext context = nullptr;
  driver().current_context(&context);
  return context;
}

/// Makes a context the calling thread's for as long as it lasts.
class PushedContext {
 public:
  explicit PushedContext(CUcontext context)
      : is_pushed_(driver().push_context(context) == CUDA_SUCCESS) {}
  PushedContext(const PushedContext&) = delete;
  PushedContext& operator=(const PushedContext&) = delete;
  ~PushedContext() {
    if (CUcontext popped = nullptr; is_pushed_) {
      driver().pop_context(&popped);
    }
  }

 private:
  bool is_pushed_;
};

/// The number that the driver gives a context's device, or 0.
uint32_t ordinal_of(CUcontext context);

/// Whether the program uses more than one context, of those that `ordinal_of` has been asked about.
bool has_several_contexts();

}  // namespace kerntap::cuda
