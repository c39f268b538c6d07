// OpenCL has no query for a kernel's argument values, so the tap keeps a copy of each as it is set.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "record/recorder.h"
#include "taps/common/fact_list.hpp"

namespace kerntap::opencl {

/// The arguments that are set on a kernel, with copies of their bytes.
class Arguments {
 public:
  Arguments() = default;

  explicit Arguments(size_t count)
      : values_(count), arguments_(count, {.form = KERNTAP_ARG_UNSET}) {}

  Arguments(const Arguments& other) : Arguments(other.arguments_.size()) {
    for (size_t index = 0; const kerntap_arg& argument : other.arguments_) {
      set(index++, argument);
    }
    are_readable_ = other.are_readable_;
  }

  Arguments(Arguments&&) = default;
  Arguments& operator=(Arguments&&) = default;

  /// An index past the last argument is ignored.
  void set(size_t index, kerntap_arg argument) {
    if (index >= arguments_.size()) {
      return;
    }
    if (argument.bytes != nullptr) {
      argument.bytes =
          values_[index].assign(static_cast<const char*>(argument.bytes), argument.size).data();
    }
    arguments_[index] = argument;
  }

  /// Call it when the program has changed them in a way that the tap cannot follow.
  void mark_unreadable() { are_readable_ = false; }

  /// Returns what a launch is to record, and says in `facts` if that is nothing.
  std::span<const kerntap_arg> for_launch(taps::FactList& facts) const {
    if (!are_readable_) {
      facts.add(KERNTAP_FACT_NO_ARGS, 1);
      return {};
    }
    return arguments_;
  }

  [[nodiscard]] std::span<const kerntap_arg> all() const { return arguments_; }

 private:
  std::vector<std::string> values_;
  std::vector<kerntap_arg> arguments_;  ///< These point into `values_`.
  bool are_readable_ = true;
};

}  // namespace kerntap::opencl
