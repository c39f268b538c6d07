// The operators that a thread is in, and their tensors if it is to read those. The ones that then
// have costs become device works.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "record/recorder.h"
#include "taps/pytorch/known_calls.hpp"
#include "taps/pytorch/layout.hpp"
#include "taps/pytorch/values.hpp"

namespace kerntap::pytorch {

/// A `call` is an at::RecordFunction.
class OpenCalls {
 public:
  OpenCalls(const Layout& layout, bool reads_tensors)
      : layout_(layout), reads_tensors_(reads_tensors) {}

  void begin(const void* call);
  void end(const void* call);

  [[nodiscard]] bool is_in_view() const { return depth_ > 0 && calls_[depth_ - 1].known->is_view; }

  /// See kerntap_framework.
  [[nodiscard]] uint64_t hash() const;
  void describe(kerntap_operators& operators);

 private:
  struct OpenCall {
    const void* call = nullptr;
    KnownCall* known = nullptr;
    Values inputs;
    kerntap_mark work = 0;  ///< It is 0 if the call has no costs.
    bool is_wrapper = false;
  };

  void begin_work(OpenCall& open, const CostRule& rule);
  void end_work(const OpenCall& open);

  const Layout& layout_;
  bool reads_tensors_;
  std::vector<OpenCall> calls_;  ///< Those from `depth_` on have ended, and keep their memory.
  size_t depth_ = 0;
  Values outputs_;
  KnownCalls known_;
  std::string outer_text_;
  std::string inner_text_;
};

}  // namespace kerntap::pytorch
