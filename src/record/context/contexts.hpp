// Defines the contexts of launches in the trace, and keeps those that other threads or later
// launches build on.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/records.hpp"
#include "record/session.hpp"

namespace kerntap::record {

/// Where a launch comes from. What is unknown is empty.
struct Context {
  std::vector<format::FrameItem> frames;  ///< Innermost first.
  std::string op;
  std::string inner_op;
  std::string tensors;
  std::string inner_tensors;
};

/// The process has one, which is never destroyed.
class Contexts {
 public:
  static Contexts& instance();

  /// Returns 0 for a context that says nothing. If it `is_kept`, or if the process captures
  /// launches, `kept` can give it back.
  uint32_t define(Session& session, Context context, bool is_kept);

  /// Returns an empty context for 0.
  Context kept(uint32_t id);

 private:
  Contexts();

  std::mutex mutex_;
  std::unordered_map<uint32_t, Context> kept_;
  uint32_t stack_count_ = 0;
  uint32_t context_count_ = 0;
};

}  // namespace kerntap::record
