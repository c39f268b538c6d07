#include "record/launches/launch_slots.hpp"

#include <algorithm>

#include "record/fields.hpp"

namespace kerntap::record {
namespace {

/// About what a record takes beside its facts or its changes.
constexpr size_t kRecordBytes = 6;

/// A list with this few changes from the expected one is not compared with any other.
constexpr size_t kFewChanges = 6;

void prefetch(SlotTable::Key key) {
  constexpr size_t kWordsInLine = 8;
  // Past this length, the processor sees the sequential reads and fetches the rest of the key.
  constexpr size_t kMostWords = 24 * kWordsInLine;
  constexpr int kIntoSecondLevel = 2;
  const SlotTable::Key words = key.first(std::min(key.size(), kMostWords));
  for (size_t index = 0; index < words.size(); index += kWordsInLine) {
    __builtin_prefetch(&words[index], 0, kIntoSecondLevel);
  }
  __builtin_prefetch(words.data() + words.size(), 0, kIntoSecondLevel);
}

size_t count_changes(SlotTable::Key base, SlotTable::Key words) {
  const size_t shared = std::min(base.size(), words.size());
  size_t count = words.size() - shared;
  for (size_t index = 0; index < shared; ++index) {
    count += base[index] != words[index] ? 1 : 0;
  }
  return count;
}

}  // namespace

LaunchSlots::Choice LaunchSlots::look_up(const kerntap_launch& launch) {
  new_description_.reset();
  new_arguments_.reset();
  const uint32_t description =
      description_of(launch, lists_.empty() ? 0 : lists_[lists_[last_].next].description);
  const SlotTable::Key words = build(ArgumentsKey{launch}, key_);
  // The comparison fills the time that the table's bucket takes to arrive from memory.
  arguments_.prepare_to_find(words);
  const uint32_t expected = lists_.empty() ? 0 : lists_[last_].next;
  const bool is_like_expected = !lists_.empty() && lists_[expected].kernel == launch.kernel &&
                                count_changes(arguments_.key(expected), words) <= kFewChanges;
  const std::optional<uint32_t> known = arguments_.find(words);
  const uint32_t slot =
      known ? *known : add_arguments(words, launch.kernel, description, is_like_expected);

  lists_[slot].kernel = launch.kernel;
  lists_[slot].description = description;
  lists_[last_].next = slot;
  last_ = slot;
  latest_of_description_[description % latest_of_description_.size()] =
      latest_of_kernel_[launch.kernel % latest_of_kernel_.size()] = static_cast<uint16_t>(slot);
  prefetch_followers();
  return {.description = static_cast<uint16_t>(description),
          .arguments = static_cast<uint16_t>(slot),
          .is_new = new_description_ || !known ? 1U : 0U};
}

/// A training step pushes all of this out of the caches between two uses. So what the next launch
/// will probably need is fetched while the driver works, and so is what leads to the launch after
/// that.
void LaunchSlots::prefetch_followers() const {
  const uint32_t next = lists_[last_].next;
  const List& list = lists_[next];
  prefetch(arguments_.key(next));
  if (list.description < descriptions_.size()) {
    prefetch(descriptions_.key(list.description));
  }
  __builtin_prefetch(list.last_use.cell, 1);
  __builtin_prefetch(&lists_[list.next]);
  arguments_.prefetch_entry(list.next);
}

LaunchSlots::Choice LaunchSlots::change_latest(const kerntap_launch& launch) {
  new_description_.reset();
  new_arguments_.reset();
  const uint32_t description = description_of(launch, latest_->current().next);
  latest_->go_to(description);
  const SlotTable::Key words = build(ArgumentsKey{launch}, key_);
  const LatestLists::List& list = latest_->current();
  if (list.slot == LatestLists::List::kNoSlot || !std::ranges::equal(words, list.words)) {
    new_arguments_ = latest_->replace(words);
  }
  prefetch(latest_->expected().words);
  if (list.next < descriptions_.size()) {
    prefetch(descriptions_.key(list.next));
  }
  return {.description = static_cast<uint16_t>(description),
          .arguments = static_cast<uint16_t>(list.slot),
          .is_new = new_description_ || new_arguments_ ? 1U : 0U};
}

uint32_t LaunchSlots::description_of(const kerntap_launch& launch, uint32_t expected) {
  // Often only the arguments are new.
  if (expected < descriptions_.size() &&
      equals(DescriptionKey{launch}, descriptions_.key(expected))) {
    return expected;
  }
  const SlotTable::Key key = build(DescriptionKey{launch}, key_);
  descriptions_.prepare_to_find(key);
  if (const std::optional<uint32_t> known = descriptions_.find(key)) {
    return *known;
  }
  facts_.clear();
  add_facts(facts_, launch.facts, launch.fact_count);
  descriptions_.make_room(key.size());
  const uint32_t slot = descriptions_.insert(key);
  new_description_ = {.slot = slot, .kernel = launch.kernel, .facts = facts_.bytes()};
  bytes_ = (slot != 0 ? bytes_ : 0) + kRecordBytes + facts_.bytes().size();
  return slot;
}

uint32_t LaunchSlots::add_arguments(SlotTable::Key words, uint32_t kernel, uint32_t description,
                                    bool is_like_expected) {
  arguments_.make_room(words.size());
  const uint32_t slot = arguments_.size();
  if (slot == 0) {
    lists_.clear();
    last_ = 0;
    bytes_ = 0;
  }
  const std::optional<uint32_t> base =
      is_like_expected && slot != 0 ? lists_[last_].next : most_similar(words, kernel, description);
  const SlotTable::Key base_words = base ? arguments_.key(*base) : SlotTable::Key();
  encoded_changes_.resize(
      std::max(encoded_changes_.size(), words.size() * format::WordChanges::kMostBytesPerWord));
  const std::string_view changes(encoded_changes_.data(),
                                 changes_.encode(base_words, words, encoded_changes_.data()));
  new_arguments_ = {.slot_gap = slot,
                    .base_distance = slot - base.value_or(slot),
                    .changes = changes,
                    .more_words = std::ssize(words) - std::ssize(base_words)};
  bytes_ += kRecordBytes + changes.size();
  // What followed the list that it changes will probably follow this one.
  lists_.push_back(base ? lists_[*base] : List{.next = slot});
  return arguments_.insert(words);
}

std::optional<uint32_t> LaunchSlots::most_similar(SlotTable::Key words, uint32_t kernel,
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
      if (const size_t count = count_changes(arguments_.key(slot), words); count < fewest) {
        best = slot;
        fewest = count;
      }
    }
  }
  return best;
}

void LaunchSlots::clear() {
  descriptions_.clear();
  if (latest_) {
    latest_->clear();
  }
  arguments_.clear();
  lists_.clear();
  changes_.clear();
  last_ = 0;
  bytes_ = 0;
}

}  // namespace kerntap::record
