// Reads another process's memory, without stopping it.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace kerntap::sampler {

/// Each read is a system call.
class RemoteMemory {
 public:
  /// `tid` is any thread of the process.
  explicit RemoteMemory(pid_t tid) : tid_(tid) {}

  /// Bytes that cannot be read become zeros. The function then returns false, and sets errno.
  bool read(uintptr_t address, void* out, size_t bytes) const;

  template <typename Value>
  [[nodiscard]] Value get(uintptr_t address) const {
    Value value{};
    read(address, &value, sizeof value);
    return value;
  }

  [[nodiscard]] pid_t tid() const { return tid_; }

 private:
  pid_t tid_;
};

/// A copy of the blocks of memory that a walk through linked structures touches. The next walk
/// mostly touches the same blocks, so one system call fetches them all, at nearly one instant.
class MemorySnapshot {
 public:
  explicit MemorySnapshot(pid_t tid) : memory_(tid) {}

  /// Fetches anew the blocks that have been read since the last renewal, and forgets the others.
  void renew();

  /// As in RemoteMemory. It fetches a block that it does not have.
  bool read(uintptr_t address, void* out, size_t bytes);

  template <typename Value>
  [[nodiscard]] Value get(uintptr_t address) {
    Value value{};
    read(address, &value, sizeof value);
    return value;
  }

  /// Whether a read has failed since the last renewal.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  [[nodiscard]] const RemoteMemory& source() const { return memory_; }

 private:
  /// It divides the size of a page, so a block can be read either whole or not at all.
  static constexpr size_t kBlockBytes = 512;
  using Bytes = std::array<char, kBlockBytes>;

  struct Block {
    uintptr_t address;
    bool is_used;
  };

  /// Null if it cannot be read.
  const Bytes* block_at(uintptr_t address);

  RemoteMemory memory_;
  std::vector<Block> blocks_;
  std::vector<Bytes> contents_;
  std::vector<iovec> requests_;
  size_t latest_ = 0;  ///< The index of the block that was read last.
  bool has_failed_ = false;
};

}  // namespace kerntap::sampler
