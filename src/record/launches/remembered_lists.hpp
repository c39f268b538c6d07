// The default mode's way to store arguments. It remembers every list that the writer has stored in
// its current run of chunks, so that a repeat takes no bytes. A new list is stored as its changes
// from the most similar one that is easy to find.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "format/argument_words.hpp"
#include "format/records.hpp"
#include "record/launches/argument_key.hpp"
#include "record/launches/chosen_list.hpp"
#include "record/launches/slot_table.hpp"

namespace kerntap::record {

class RememberedLists {
 public:
  /// Finds the slot of the launch's arguments, or fills a new one. Programs repeat a launch, or a
  /// sequence of them. So before any hash, this tries the list that followed the last one before,
  /// and then the last one itself.
  ChosenList choose(const kerntap_launch& launch, uint32_t description) {
    if (!lists_.empty()) [[likely]] {
      for (uint32_t slot = lists_[last_].next;; slot = last_) {
        if (lists_[slot].kernel == launch.kernel && equals({launch}, table_.key(slot))) {
          if (std::exchange(last_, slot) != slot) {
            prefetch_followers();
          }
          return {&lists_[slot].last_use, slot, false};
        }
        if (slot == last_) {
          break;
        }
      }
    }
    return look_up(launch, description);
  }

  /// When `choose` returns with `is_new` set, this record holds the new list, and the caller must
  /// write it to the trace. Its `slot_gap` holds the slot's number, which the caller must first
  /// turn into a difference from the previous slot.
  [[nodiscard]] const format::ArgumentsRecord& fresh() const { return fresh_; }

  /// Estimates how many bytes of the file it would take to write all the lists again, as a new
  /// run of chunks must.
  [[nodiscard]] size_t bytes() const { return bytes_; }

  void clear();

 private:
  /// What is known of a list beside its words. The first two only guide guesses.
  struct List {
    uint32_t next;  ///< The other list that last came after it, or itself.
    uint32_t kernel;
    LastUse last_use;
  };

  [[gnu::noinline]] ChosenList look_up(const kerntap_launch& launch, uint32_t description);
  [[gnu::noinline]] void prefetch_followers() const;
  /// It also starts to fetch what encoding the changes will need.
  [[nodiscard]] size_t count_changes(uint32_t slot, SlotTable::Key words) const;
  uint32_t add(SlotTable::Key words, uint32_t kernel, uint32_t description, bool is_like_expected);
  [[nodiscard]] std::optional<uint32_t> most_similar(SlotTable::Key words, uint32_t kernel,
                                                     uint32_t description) const;

  SlotTable table_;
  std::vector<List> lists_;  ///< By slot.
  uint32_t last_ = 0;
  size_t bytes_ = 0;
  format::WordChanges changes_;
  std::vector<uint64_t> key_;
  std::string encoded_changes_;
  format::ArgumentsRecord fresh_;
  /// The latest lists of some descriptions and kernels, by the low bits of their numbers.
  std::array<uint16_t, 512> latest_of_description_{};
  std::array<uint16_t, 256> latest_of_kernel_{};
};

}  // namespace kerntap::record
