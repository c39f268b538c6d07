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
inline constexpr size_t kSequenceNumber = 200;
inline constexpr size_t kInputs = 208;   ///< A pointer and a count. They last only while it starts.
inline constexpr size_t kOutputs = 280;  ///< A std::vector.
inline constexpr size_t kForwardThread = 304;
}  // namespace call

/// What differs between the versions.
class Layout {
 public:
  static constexpr unsigned kOldestMinor = 7;
  static constexpr unsigned kNewestMinor = 16;

  static std::optional<Layout> of_version(unsigned major, unsigned minor);

  void read_inputs(const void* call, Values& values) const;
  void read_outputs(const void* call, Values& values) const;

 private:
  /// A c10::IValue.
  struct Boxed {
    const void* payload;
    uint32_t tag;
  };

  void read(std::span<const Boxed> all, Values& values) const;
  void add_tensor(const void* tensor, Values& values) const;

  uint32_t list_tag_ = 0;
  size_t sizes_and_strides_ = 0;  ///< In a c10::TensorImpl. Its type and device follow.
};

}  // namespace kerntap::pytorch
