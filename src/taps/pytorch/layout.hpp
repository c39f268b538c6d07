// Where PyTorch keeps what --shapes reads. These are no stable interface, so only the versions that
// were checked against their headers are listed, and any other is left alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "taps/pytorch/values.hpp"

namespace kerntap::pytorch {

template <typename Field>
Field field(const void* object, size_t offset) {
  Field value{};
  std::memcpy(&value, static_cast<const char*>(object) + offset, sizeof value);
  return value;
}

/// The offsets in an at::RecordFunction, which stands for one call of an operator or of a node.
namespace call {
inline constexpr size_t kThread = 88;
inline constexpr size_t kScope = 96;
inline constexpr size_t kNeedsOutputs = 98;
inline constexpr size_t kSequenceNumber = 200;
inline constexpr size_t kInputs = 208;   ///< A pointer and a count. They last only while it starts.
inline constexpr size_t kOutputs = 280;  ///< A std::vector.
inline constexpr size_t kForwardThread = 304;
}  // namespace call

/// Has PyTorch keep the results of a call that is starting. Doing so for every call would be slow.
inline void ask_for_outputs(const void* call) {
  static_cast<bool*>(const_cast<void*>(call))[call::kNeedsOutputs] = true;
}

/// What differs between the versions.
class Layout {
 public:
  static constexpr unsigned kOldestMinor = 7;
  static constexpr unsigned kNewestMinor = 16;

  static std::optional<Layout> of_version(unsigned major, unsigned minor);

  /// TorchScript passes its whole stack, of which only the last `count` values are the operator's.
  void read_inputs(const void* call, size_t count, Values& values) const;
  void read_outputs(const void* call, size_t count, Values& values) const;

 private:
  /// A c10::IValue.
  struct Boxed {
    const void* payload;
    uint32_t tag;
  };

  void read(std::span<const Boxed> all, size_t count, Values& values) const;
  void add_tensor(const void* tensor, Values& values) const;

  uint32_t list_tag_ = 0;
  size_t sizes_and_strides_ = 0;  ///< In a c10::TensorImpl. Its type and device follow.
};

}  // namespace kerntap::pytorch
