// What a pointer argument pointed into.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace kerntap::read {

/// An allocation of a process.
struct Buffer {
  uint64_t number = 0;
  uint64_t kind = 0;  ///< A kerntap_memory_kind.
  uint64_t bytes = 0;
};

/// What an argument pointed into when its launch was issued.
struct Pointee {
  size_t argument = 0;
  std::optional<Buffer> buffer;  ///< Nothing if it is in no known allocation.
  uint64_t offset = 0;
  bool freed = false;
  /// Whether it is in no live allocation, and that may be a bug. See
  /// read/memory/pointer_history.hpp.
  bool suspicious = false;

  /// The buffer's kind, or "freed" or "unknown".
  [[nodiscard]] std::string_view memory_name() const {
    constexpr std::array<std::string_view, 7> kKinds = {"device", "managed", "svm",     "object",
                                                        "object", "host",    "borrowed"};
    if (!buffer) {
      return "unknown";
    }
    if (freed) {
      return "freed";
    }
    return buffer->kind < kKinds.size() ? kKinds.at(buffer->kind) : "other";
  }
};

using Pointees = std::vector<Pointee>;

}  // namespace kerntap::read
