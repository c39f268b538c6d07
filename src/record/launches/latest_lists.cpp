#include "record/launches/latest_lists.hpp"

#include <algorithm>

#include "format/argument_words.hpp"
#include "format/layout.hpp"

namespace kerntap::record {

format::ArgumentsRecord LatestLists::replace(std::span<const uint64_t> words) {
  if (slots_ == format::kDescriptionSlots ||
      reader_bytes_ + words.size_bytes() > format::kMaxArgumentTableBytes) {
    clear();
  }
  List& list = current();
  changes_.resize(std::max(changes_.size(), words.size() * format::WordChanges::kMostBytesPerWord));
  const char* end = format::WordChanges::encode_alone(list.words, words, changes_.data());
  const bool has_base = list.slot != List::kNoSlot;
  const format::ArgumentsRecord record{.slot_gap = slots_,
                                       .base_distance = has_base ? slots_ - list.slot : 0,
                                       .changes = {changes_.data(), end},
                                       .more_words = std::ssize(words) - std::ssize(list.words)};
  list.words.assign(words.begin(), words.end());
  list.slot = slots_++;
  reader_bytes_ += words.size_bytes();
  bytes_ += has_base ? 0 : record.changes.size();
  return record;
}

void LatestLists::clear() {
  for (List& list : lists_) {
    list = {.next = list.next};
  }
  slots_ = 0;
  reader_bytes_ = bytes_ = 0;
}

}  // namespace kerntap::record
