#include "record/launches/remembered_lists.hpp"

#include <algorithm>

#include "record/prefetch.hpp"

namespace kerntap::record {
namespace {

/// A list with this few changes from the expected one is not compared with any other.
constexpr size_t kFewChanges = 6;

}  // namespace

ChosenList RememberedLists::look_up(const kerntap_launch& launch, uint32_t description) {
  const SlotTable::Key words = build(ArgumentsKey{launch}, key_);
  // The comparison fills the time that the table's bucket takes to arrive from memory.
  table_.prepare_to_find(words);
  const uint32_t expected = lists_.empty() ? 0 : lists_[last_].next;
  const bool is_like_expected = !lists_.empty() && lists_[expected].kernel == launch.kernel &&
                                count_changes(expected, words) <= kFewChanges;
  const std::optional<uint32_t> known = table_.find(words);
  const uint32_t slot = known ? *known : add(words, launch.kernel, description, is_like_expected);

  lists_[slot].kernel = launch.kernel;
  lists_[last_].next = slot;
  last_ = slot;
  latest_of_description_[description % latest_of_description_.size()] =
      latest_of_kernel_[launch.kernel % latest_of_kernel_.size()] = static_cast<uint16_t>(slot);
  prefetch_followers();
  return {&lists_[slot].last_use, slot, !known};
}

/// A training step pushes all of this out of the caches between two uses. So what the next launch
/// will probably need is fetched while the driver works, and so is what leads to the launch after
/// that.
void RememberedLists::prefetch_followers() const {
  const uint32_t next = lists_[last_].next;
  const List& list = lists_[next];
  prefetch(table_.key(next));
  __builtin_prefetch(&lists_[list.next]);
  table_.prefetch_entry(list.next);
}

size_t RememberedLists::count_changes(uint32_t slot, SlotTable::Key words) const {
  const SlotTable::Key base = table_.key(slot);
  const size_t shared = std::min(base.size(), words.size());
  size_t count = words.size() - shared;
  format::for_each_difference(base.first(shared), words.data(), [&](size_t index) {
    changes_.expect(words[index]);
    ++count;
  });
  return count;
}

uint32_t RememberedLists::add(SlotTable::Key words, uint32_t kernel, uint32_t description,
                              bool is_like_expected) {
  table_.make_room(words.size());
  const uint32_t slot = table_.size();
  if (slot == 0) {
    lists_.clear();
    last_ = 0;
    bytes_ = 0;
  }
  const std::optional<uint32_t> base =
      is_like_expected && slot != 0 ? lists_[last_].next : most_similar(words, kernel, description);
  const SlotTable::Key base_words = base ? table_.key(*base) : SlotTable::Key();
  encoded_changes_.resize(
      std::max(encoded_changes_.size(), words.size() * format::WordChanges::kMostBytesPerWord));
  const std::string_view changes(encoded_changes_.data(),
                                 changes_.encode(base_words, words, encoded_changes_.data()));
  fresh_ = {.slot_gap = slot,
            .base_distance = slot - base.value_or(slot),
            .changes = changes,
            .more_words = std::ssize(words) - std::ssize(base_words)};
  bytes_ += kSlotRecordBytes + changes.size();
  // What followed the list that it changes will probably follow this one.
  lists_.push_back(base ? lists_[*base] : List{.next = slot});
  return table_.insert(words);
}

std::optional<uint32_t> RememberedLists::most_similar(SlotTable::Key words, uint32_t kernel,
                                                      uint32_t description) const {
  if (lists_.empty()) {
    return std::nullopt;
  }
  const std::array<uint32_t, 3> candidates = {
      lists_[last_].next, latest_of_description_[description % latest_of_description_.size()],
      latest_of_kernel_[kernel % latest_of_kernel_.size()]};
  std::optional<uint32_t> best;
  size_t fewest = SIZE_MAX;
  for (const uint32_t slot : candidates) {
    if (slot < lists_.size() && lists_[slot].kernel == kernel && slot != best) {
      if (const size_t count = count_changes(slot, words); count < fewest) {
        best = slot;
        fewest = count;
      }
    }
  }
  return best;
}

void RememberedLists::clear() {
  table_.clear();
  lists_.clear();
  changes_.clear();
  last_ = 0;
  bytes_ = 0;
}

}  // namespace kerntap::record
