// Light mode's way to store arguments, which spends bytes of the file to save time.
//
// The default mode remembers every list of arguments, so that a repeat takes no bytes. A training
// step pushes those lists out of the caches, and finding one then costs more than all else. Here,
// only the latest list of each description is remembered, and each launch is stored as its changes
// from it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "format/call_counts.hpp"
#include "format/records.hpp"

namespace kerntap::record {

/// What is kept of the last launch that had a list of arguments. The reader keeps the first two.
struct LastUse {
  uint32_t description = UINT32_MAX;
  uint32_t context = 0;
  format::CountCell* cell = nullptr;
};

class LatestLists {
 public:
  struct List {
    static constexpr uint32_t kNoSlot = UINT32_MAX;

    uint32_t slot = kNoSlot;
    uint32_t next = 0;  ///< The description that last came after its own.
    LastUse last_use;
    std::vector<uint64_t> words;
  };

  /// The list of the last launch.
  List& current() { return lists_[current_]; }
  [[nodiscard]] uint32_t current_description() const { return current_; }

  /// Makes that description's list the current one.
  void go_to(uint32_t description) {
    lists_[current_].next = description;
    current_ = description;
    if (description >= lists_.size()) [[unlikely]] {
      lists_.resize(description + 1);
    }
  }

  /// Gives the current list these words and a new slot. The record lasts until the next call.
  format::ArgumentsRecord replace(std::span<const uint64_t> words);

  /// The list that will probably be needed next.
  [[nodiscard]] const List& expected() const { return lists_[lists_[current_].next]; }

  /// About what it would take to write them all again.
  [[nodiscard]] size_t bytes() const { return bytes_; }

  void clear();

 private:
  std::vector<List> lists_ = std::vector<List>(1);  ///< By the slot of the description.
  uint32_t current_ = 0;
  uint32_t slots_ = 0;
  size_t reader_bytes_ = 0;  ///< A reader keeps the lists of all slots.
  size_t bytes_ = 0;
  std::string changes_;
};

}  // namespace kerntap::record
