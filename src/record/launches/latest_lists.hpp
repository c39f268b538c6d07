// Light mode's way to store arguments, which spends bytes of the file to save time.
//
// The default mode remembers every list of arguments, so that a repeat takes no bytes. A training
// step pushes those lists out of the caches, and finding one then costs more than all else. Here,
// only the latest list of each kernel is remembered, and each launch is stored as its changes from
// it. One pass over the program's arguments finds the changes, encodes them and updates the list.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "format/records.hpp"
#include "record/launches/chosen_list.hpp"
#include "record/prefetch.hpp"
#include "record/recorder.h"

namespace kerntap::record {

class LatestLists {
 public:
  /// Starts to fetch what `choose` will need for a launch of that kernel.
  void expect(uint32_t kernel) const {
    const List& list = lists_[kernel % lists_.size()];
    prefetch(std::span(words_).subspan(list.offset, list.size));
  }

  /// Returns the slot of the launch's arguments. If they equal those of the kernel's previous
  /// launch, that is the same slot as before. Otherwise it is a new one.
  [[gnu::noinline]] ChosenList choose(const kerntap_launch& launch);

  /// When `choose` returns with `is_new` set, this record holds the new list, and the caller must
  /// write it to the trace. Its `slot_gap` holds the slot's number, which the caller must first
  /// turn into a difference from the previous slot.
  [[nodiscard]] const format::ArgumentsRecord& fresh() const { return fresh_; }

  /// Estimates how many bytes of the file it would take to write all the lists again, as a new
  /// run of chunks must.
  [[nodiscard]] size_t bytes() const { return bytes_; }

  void clear();

 private:
  struct List {
    static constexpr uint32_t kNoSlot = UINT32_MAX;

    uint32_t slot = kNoSlot;
    uint32_t offset = 0;  ///< Where it lies in `words_`.
    uint32_t size = 0;
    LastUse last_use;
  };

  /// Replaces the list with that many zeros, which no slot holds yet.
  [[gnu::cold, gnu::noinline]] void start_over(List& list, size_t size);

  uint32_t slots_ = 0;
  size_t reader_bytes_ = 0;  ///< A reader keeps the lists of all slots.
  size_t bytes_ = 0;
  std::vector<uint64_t> words_;
  std::string changes_;
  format::ArgumentsRecord fresh_;
  /// By the low bits of the kernel's id. Two kernels that share a list only have more changes.
  std::array<List, 512> lists_;
};

}  // namespace kerntap::record
