// How `kerntap run` tells the taps which launches to capture.
//
// A request is one thing that the user asked for, such as `--capture gemm@2,5`. The command turns
// it into one or more choices, which a tap can test at each launch without reading the trace.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/captures/blocks.hpp"
#include "format/captures/fields.hpp"

namespace kerntap::capture {

/// The launches of a process that meet a choice's conditions are numbered from 1, and those from
/// `first` to `last` are captured. A condition that is empty or 0 admits every launch.
struct Choice {
  uint64_t request = 0;  ///< The number of the request that it comes from.
  uint64_t first = 1;
  uint64_t last = 1;
  bool is_per_kernel = false;  ///< Whether each kernel has its launches numbered separately.
  std::string name;            ///< A pattern for the kernel's name.
  std::string line;            ///< A pattern for any line of the launch's Python stack.
  // These conditions identify a launch that was found in an earlier trace.
  uint64_t symbol_key = 0;
  uint64_t stack_key = 0;
  uint64_t rank = 0;  ///< One more than the process's rank.

  auto fields() {
    return std::tie(request, first, last, is_per_kernel, name, line, symbol_key, stack_key, rank);
  }
};

inline uint64_t symbol_key_of(std::string_view symbol) {
  return hash_of(symbol).low;
}

/// Adds the next function of a Python stack to its key, which begins as 0. The key leaves out the
/// lines, so it survives small edits of the program. It still sets an autotuner's launches apart,
/// whose number changes from run to run.
inline uint64_t stack_key_with(uint64_t key, std::string_view function) {
  return hash_of(std::to_string(key).append(function)).low;
}

/// All that the taps are told. It travels in format::kCaptureVariable.
struct Orders {
  static constexpr uint64_t kDefaultLimitBytes = uint64_t{16} << 30;

  std::vector<Choice> choices;
  uint64_t limit_bytes = kDefaultLimitBytes;  ///< For the memory of one capture.
  int64_t patience_ns = 0;  ///< How long to wait for the device. With 0, the tap decides.
  bool saves_all_memory = false;

  auto fields() { return std::tie(choices, limit_bytes, patience_ns, saves_all_memory); }

  /// Its bytes in hexadecimal, since a variable cannot hold a zero byte.
  [[nodiscard]] std::string text() const {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string digits;
    for (const unsigned char byte : pack(*this)) {
      digits += {kDigits[byte / 16], kDigits[byte % 16]};
    }
    return digits;
  }

  /// Text that is malformed gives orders with no choices.
  static Orders from_text(std::string_view digits) {
    std::string bytes;
    for (unsigned char byte = 0; digits.size() >= 2; digits.remove_prefix(2)) {
      std::from_chars(digits.data(), digits.data() + 2, byte, 16);
      bytes += static_cast<char>(byte);
    }
    Orders orders;
    return unpack(bytes, orders) ? orders : Orders();
  }
};

}  // namespace kerntap::capture
