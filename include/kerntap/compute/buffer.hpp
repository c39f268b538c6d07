#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "kerntap/compute/extent.hpp"
#include "kerntap/compute/queue.hpp"

namespace kerntap::compute {
class BufferState;
}  // namespace kerntap::compute

#pragma GCC visibility push(default)
namespace kerntap {

struct TransferOptions {
  // NOLINTBEGIN(readability-redundant-member-init): no warning for the members that a user omits.
  Size offset{};  ///< The buffer's first element that takes part.
  Queue queue{};
  std::vector<Event> after{};
  bool timed = true;
  // NOLINTEND(readability-redundant-member-init)
};

/// What all buffers have, whatever their elements.
class BufferBase {
 public:
  BufferBase() = default;
  explicit BufferBase(std::shared_ptr<compute::BufferState> state) : state_(std::move(state)) {}

  [[nodiscard]] std::size_t size_bytes() const;

  /// Its host pointer, CUdeviceptr or cl_mem.
  [[nodiscard]] void* native() const;

  /// Waits for all work that uses it, on any queue, and brings wrapped host memory up to date.
  /// Throws as Queue::wait does.
  void sync() const;

  [[nodiscard]] const std::shared_ptr<compute::BufferState>& state() const { return state_; }

 protected:
  struct Elements {
    std::size_t count;
    std::size_t bytes;  ///< Of each.
  };
  // NOLINTBEGIN(modernize-use-nodiscard): an event may be dropped.
  Event write_bytes(const void* source, Elements elements, const TransferOptions& options) const;
  Event read_bytes(void* target, Elements elements, const TransferOptions& options) const;
  Event copy_bytes(const BufferBase& source, Elements elements,
                   const TransferOptions& options) const;
  Event fill_bytes(const void* pattern, std::size_t bytes, const TransferOptions& options) const;
  // NOLINTEND(modernize-use-nodiscard)

  /// Copies all its bytes, and waits for nothing else.
  void read_now(void* target) const;

 private:
  std::shared_ptr<compute::BufferState> state_;
};

/// Elements on a device. It may be dropped while launches still use it.
template <typename T>
class Buffer : public BufferBase {
  static_assert(std::is_trivially_copyable_v<T>, "a buffer's elements are copied as bytes");

 public:
  using BufferBase::BufferBase;

  [[nodiscard]] std::size_t size() const { return size_bytes() / sizeof(T); }

  // NOLINTBEGIN(modernize-use-nodiscard): an event may be dropped.

  /// These two are asynchronous: the host's memory must last until the event ends.
  Event write(std::span<const T> values, const TransferOptions& options = {}) const {
    return write_bytes(values.data(), {values.size(), sizeof(T)}, options);
  }
  Event read(std::span<T> values, const TransferOptions& options = {}) const {
    return read_bytes(values.data(), {values.size(), sizeof(T)}, options);
  }
  template <typename Allocator>
  Event write(std::vector<T, Allocator>&& would_be_gone,
              const TransferOptions& options = {}) const = delete;

  /// Takes all of another buffer of the same device.
  Event copy_from(const Buffer& source, const TransferOptions& options = {}) const {
    return copy_bytes(source, {source.size(), sizeof(T)}, options);
  }

  /// Sets each element from the offset on.
  Event fill(const T& value, const TransferOptions& options = {}) const {
    static_assert(16 % sizeof(T) == 0, "drivers fill with 1, 2, 4, 8 or 16 bytes");
    return fill_bytes(&value, sizeof(T), options);
  }

  // NOLINTEND(modernize-use-nodiscard)

  /// Its elements, after all work that uses it. Throws as Queue::wait does.
  [[nodiscard]] std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<unsigned char> bytes = as<unsigned char>().to_vector();
      return {bytes.begin(), bytes.end()};
    } else {
      sync();
      std::vector<T> values((size_bytes() + sizeof(T) - 1) / sizeof(T));
      read_now(values.data());
      values.resize(size());
      return values;
    }
  }

  /// The same memory as another type. Bytes past the last whole element are left out.
  template <typename Other>
  [[nodiscard]] Buffer<Other> as() const {
    return Buffer<Other>(state());
  }
};

}  // namespace kerntap
#pragma GCC visibility pop
