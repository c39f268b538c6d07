// The descriptions and the lists of arguments that one writer has put into slots in its current run
// of chunks, and how it encodes new ones.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "format/argument_words.hpp"
#include "format/call_counts.hpp"
#include "format/records.hpp"
#include "record/launches/latest_lists.hpp"
#include "record/launches/launch_key.hpp"
#include "record/launches/slot_table.hpp"

namespace kerntap::record {

class LaunchSlots {
 public:
  /// The slots of one launch, and the records that must be written first if they are new.
  /// It is one word without padding, so that it stays in a register.
  struct Choice {
    uint16_t description = 0;
    uint16_t arguments = 0;
    uint32_t is_new = 0;  ///< Whether either is.
  };

  explicit LaunchSlots(bool is_light)
      : latest_(is_light ? std::make_unique<LatestLists>() : nullptr) {}

  /// Finds the launch's slots, or fills new ones. Programs repeat a launch, or a sequence of them.
  /// So before any hash, this tries the slots that followed the last launch before, and its own.
  Choice choose(const kerntap_launch& launch) {
    if (latest_) {
      return choose_latest(launch);
    }
    if (!lists_.empty()) [[likely]] {
      for (uint32_t slot = lists_[last_].next;; slot = last_) {
        const uint32_t description = lists_[slot].description;
        if (lists_[slot].kernel == launch.kernel && description < descriptions_.size() &&
            equals(ArgumentsKey{launch}, arguments_.key(slot)) &&
            equals(DescriptionKey{launch}, descriptions_.key(description))) {
          if (std::exchange(last_, slot) != slot) {
            prefetch_followers();
          }
          return {.description = static_cast<uint16_t>(description),
                  .arguments = static_cast<uint16_t>(slot)};
        }
        if (slot == last_) {
          break;
        }
      }
    }
    return look_up(launch);
  }

  /// After a choice that is new, one or both of these are set. They last until the next choice.
  /// The second has the slot itself as its `slot_gap`.
  [[nodiscard]] const std::optional<format::DescriptionRecord>& new_description() const {
    return new_description_;
  }
  [[nodiscard]] const std::optional<format::ArgumentsRecord>& new_arguments() const {
    return new_arguments_;
  }

  /// It takes the arguments of the last choice.
  LastUse& last_use(uint32_t arguments) {
    return latest_ ? latest_->current().last_use : lists_[arguments].last_use;
  }

  /// About what it would take to write them all again.
  [[nodiscard]] size_t bytes() const { return bytes_ + (latest_ ? latest_->bytes() : 0); }

  void clear();

 private:
  /// What is known of a list of arguments beside its words. All but `last_use` only guide guesses.
  struct List {
    uint32_t next;  ///< The other list that last came after it, or itself.
    uint32_t kernel;
    uint32_t description;
    LastUse last_use;
  };

  Choice choose_latest(const kerntap_launch& launch) {
    const LatestLists::List& list = latest_->current();
    const uint32_t description = latest_->current_description();
    if (list.next == description && list.slot != LatestLists::List::kNoSlot &&
        equals(DescriptionKey{launch}, descriptions_.key(description)) &&
        equals(ArgumentsKey{launch}, list.words)) {
      return {.description = static_cast<uint16_t>(description),
              .arguments = static_cast<uint16_t>(list.slot)};
    }
    return change_latest(launch);
  }

  [[gnu::noinline]] Choice change_latest(const kerntap_launch& launch);
  [[gnu::noinline]] Choice look_up(const kerntap_launch& launch);
  [[gnu::noinline]] void prefetch_followers() const;
  uint32_t description_of(const kerntap_launch& launch, uint32_t expected);
  uint32_t add_arguments(SlotTable::Key words, uint32_t kernel, uint32_t description,
                         bool is_like_expected);
  [[nodiscard]] std::optional<uint32_t> most_similar(SlotTable::Key words, uint32_t kernel,
                                                     uint32_t description) const;

  SlotTable descriptions_;
  std::unique_ptr<LatestLists> latest_;  ///< In light mode, it takes the place of the next two.
  SlotTable arguments_;
  std::vector<List> lists_;  ///< By the slot of the arguments.
  uint32_t last_ = 0;
  /// The latest lists of some descriptions and kernels, by the low bits of their numbers.
  std::array<uint16_t, 512> latest_of_description_{};
  std::array<uint16_t, 256> latest_of_kernel_{};
  format::WordChanges changes_;
  size_t bytes_ = 0;

  std::optional<format::DescriptionRecord> new_description_;
  std::optional<format::ArgumentsRecord> new_arguments_;
  std::vector<uint64_t> key_;
  format::ListBuilder facts_;
  std::string encoded_changes_;
};

}  // namespace kerntap::record
