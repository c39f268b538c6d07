// Where PyTorch keeps what the tap's callbacks read. These are no stable interface, so only the
// versions that were checked against their headers are listed, and any other is left alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>

#include "taps/hook/loaded_object.hpp"
#include "taps/pytorch/values.hpp"

namespace kerntap::pytorch {

template <typename Field>
Field field(const void* object, size_t offset) {
  Field value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the field may be a pointer.
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(object) + offset, sizeof value);
  return value;
}

/// It is 0.0 before 2.7, which do not tell.
struct Version {
  unsigned major;
  unsigned minor;
};

Version version_of(const hook::LoadedObject& library);

/// An at::RecordScope.
enum class Scope : uint8_t { kFunction = 0, kBackwardNode = 1 };

/// A std::optional<at::StepCallbacks>, which holds the callbacks for one call.
struct StepCallbacks {
  struct Pair {
    std::unique_ptr<char> (*start)(const void* call);
    void (*end)(const void* call, void* state);
  };

  /// If four tools are there already, the list would have to grow, and this leaves it as it is.
  void add(Pair pair, Scope of_scope, uint64_t (*thread_id)()) {
    if (!has_value) {
      pairs = room.data();
      count = 0;
      capacity = static_cast<uint32_t>(room.size());
      thread = thread_id();
      scope = of_scope;
      needs_inputs = needs_outputs = needs_ids = false;
      has_value = true;
    }
    if (count < capacity) {
      pairs[count++] = pair;
    }
  }

  Pair* pairs;
  uint32_t count;
  uint32_t capacity;
  std::array<Pair, 4> room;
  uint64_t thread;
  Scope scope;
  bool needs_inputs;
  bool needs_outputs;
  bool needs_ids;
  alignas(8) bool has_value;
};

/// The offsets in an at::RecordFunction, which stands for one call of an operator or of a node.
namespace call {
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

  /// Returns nothing for a version that is not known.
  static std::optional<Layout> of(const hook::LoadedObject& library);

  [[nodiscard]] const char* name_of(const void* call) const { return name_(call); }
  void read_inputs(const void* call, Values& values) const;
  void read_outputs(const void* call, Values& values) const;

 private:
  /// A c10::IValue.
  struct Boxed {
    const void* payload;
    uint32_t tag;
  };

  /// TorchScript passes its whole stack, of which only the last `count` values are the operator's.
  void read(std::span<const Boxed> all, size_t count, Values& values) const;
  void add_tensor(const void* tensor, Values& values) const;

  const char* (*name_)(const void* call) = nullptr;
  size_t (*input_count_)(const void* call) = nullptr;
  size_t (*output_count_)(const void* call) = nullptr;
  uint32_t list_tag_ = 0;
  size_t sizes_and_strides_ = 0;  ///< In a c10::TensorImpl. Its type and device follow.
};

}  // namespace kerntap::pytorch
