// Holds the values of dumps while they are sorted and compared. The first few megabytes stay in
// memory, and more go to a temporary file that has no name.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace kerntap::tool {

class ValueStore {
 public:
  /// If the file cannot be made or has no room, all values stay in memory.
  explicit ValueStore(size_t most_in_memory = size_t{8} << 20) : most_in_memory_(most_in_memory) {}
  ValueStore(const ValueStore&) = delete;
  ValueStore& operator=(const ValueStore&) = delete;
  ~ValueStore();

  [[nodiscard]] uint64_t size() const { return file_bytes_ + tail_.size(); }

  void append(std::string_view bytes);

  /// One value, which came in a single `append`. The view lasts until the next call. Throws
  /// std::system_error if the file cannot be read.
  std::string_view read(uint64_t offset, size_t bytes) {
    if (offset >= file_bytes_) {
      return {&tail_[offset - file_bytes_], bytes};
    }
    const Window& window = windows_[last_window_];
    return window.has(offset, bytes) ? window.at(offset, bytes) : read_elsewhere(offset, bytes);
  }

 private:
  /// A copy of a stretch of the file.
  struct Window {
    uint64_t start = 0;
    std::string copy;

    [[nodiscard]] bool has(uint64_t offset, size_t bytes) const {
      return start <= offset && offset + bytes <= start + copy.size();
    }
    [[nodiscard]] std::string_view at(uint64_t offset, size_t bytes) const {
      return {&copy[offset - start], bytes};
    }
  };

  bool move_tail_to_file();
  std::string_view read_elsewhere(uint64_t offset, size_t bytes);

  size_t most_in_memory_;
  int file_ = -1;
  uint64_t file_bytes_ = 0;
  std::string tail_;  ///< The bytes after those in the file.
  /// There are two, since a comparison may read at two places by turns.
  std::array<Window, 2> windows_;
  size_t last_window_ = 0;
};

}  // namespace kerntap::tool
