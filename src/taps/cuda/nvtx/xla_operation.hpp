// XLA, which runs JAX's programs, opens an NVTX range around each operation that it executes or
// adds to a graph. Its name is such as "Thunk:#name=jit(step)/dot_general,hlo_op=custom-call.8#".
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "record/recorder.h"

namespace kerntap::cuda {

/// While it lives, it is the operator of its thread's launches.
class XlaOperation {
 public:
  /// Returns null for the name of any other range.
  static std::unique_ptr<XlaOperation> of_range(std::string_view range) {
    constexpr std::string_view kPrefix = "Thunk:#";
    constexpr std::string_view kSource = "name=";
    constexpr std::string_view kInstruction = "hlo_op=";
    const size_t at =
        range.starts_with(kPrefix) ? range.find(kInstruction) : std::string_view::npos;
    if (at == std::string_view::npos) {
      return nullptr;
    }
    std::string_view instruction = range.substr(at + kInstruction.size());
    instruction = instruction.substr(0, instruction.find_first_of(",#"));
    // The name in the user's program may hold commas. An operation that XLA made itself has none.
    const std::string_view front = range.substr(kPrefix.size(), at - kPrefix.size());
    std::string name;
    if (front.starts_with(kSource) && front.size() > kSource.size() + 1) {
      name = front.substr(kSource.size(), front.size() - kSource.size() - 1);
    }
    // A fusion of several operations is named only for the scope that they share, as in
    // "jit(step)".
    if (name.empty() || name.ends_with(')')) {
      name.append(name.empty() ? "" : "/").append(instruction);
    }
    return std::make_unique<XlaOperation>(std::move(name), instruction);
  }

  XlaOperation(std::string name, std::string_view instruction)
      : name_(std::move(name)), instruction_(instruction) {
    kerntap_recorder_operation_begin(&operation_);
  }

  XlaOperation(const XlaOperation&) = delete;
  XlaOperation& operator=(const XlaOperation&) = delete;
  XlaOperation(XlaOperation&&) = delete;
  XlaOperation& operator=(XlaOperation&&) = delete;
  ~XlaOperation() { kerntap_recorder_operation_end(&operation_); }

 private:
  std::string name_;
  std::string instruction_;
  kerntap_operation operation_{.name = name_.c_str(), .inner_name = instruction_.c_str()};
};

}  // namespace kerntap::cuda
