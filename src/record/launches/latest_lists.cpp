#include "record/launches/latest_lists.hpp"

#include <algorithm>
#include <utility>

#include "format/argument_words.hpp"
#include "format/layout.hpp"
#include "record/launches/argument_key.hpp"

namespace kerntap::record {
namespace {

/// The sink that counts a key's words.
struct WordCounter {
  size_t count = 0;

  bool word(uint64_t /*value*/) { return bytes(nullptr, sizeof(uint64_t)); }
  bool bytes(const void* /*piece*/, size_t size) {
    count += format::words_for(size);
    return true;
  }
};

/// The sink that turns a list into a key of the same length, and encodes the changes.
struct ListUpdater {
  uint64_t* next;
  uint64_t* unchanged;  ///< The first word after the last change.
  char* out;

  bool word(uint64_t value) {
    if (*next != value) {
      change(*next, value);
    }
    ++next;
    return true;
  }

  bool bytes(const void* piece, size_t size) {
    const size_t whole = size / sizeof(uint64_t);
    format::for_each_difference({next, whole}, piece, [&](size_t index) {
      change(next[index], format::word_at(piece, index));
    });
    next += whole;
    uint64_t rest = 0;
    for (size_t at = size; at > whole * sizeof(uint64_t); --at) {
      rest = (rest << 8) | static_cast<const uint8_t*>(piece)[at - 1];
    }
    return size % sizeof(uint64_t) == 0 || word(rest);
  }

  void change(uint64_t& stored, uint64_t value) {
    out =
        encode(static_cast<size_t>(&stored - unchanged), std::exchange(stored, value), value, out);
    unchanged = &stored + 1;
  }

  /// One copy of this code serves all the callers, so that it is soon in the processor's caches.
  [[gnu::noinline]] static char* encode(size_t gap, uint64_t old, uint64_t value, char* out) {
    return format::WordChanges::encode_one(gap, old, value, out);
  }
};

}  // namespace

[[gnu::flatten]] ChosenList LatestLists::choose(const kerntap_launch& launch) {
  WordCounter counter;
  ArgumentsKey{launch}.feed(counter);
  const size_t list_bytes = counter.count * sizeof(uint64_t);
  if (slots_ == format::kDescriptionSlots ||
      reader_bytes_ + list_bytes > format::kMaxArgumentTableBytes) [[unlikely]] {
    clear();
  }
  List& list = lists_[launch.kernel % lists_.size()];
  if (list.size != counter.count) [[unlikely]] {
    start_over(list, counter.count);
  }
  uint64_t* const words = words_.data() + list.offset;
  ListUpdater updater{.next = words, .unchanged = words, .out = changes_.data()};
  ArgumentsKey{launch}.feed(updater);
  const bool has_base = list.slot != List::kNoSlot;
  if (has_base && updater.out == changes_.data()) {
    return {&list.last_use, list.slot, false};
  }
  fresh_ = {.slot_gap = slots_,
            .base_distance = has_base ? slots_ - list.slot : 0,
            .changes = {changes_.data(), updater.out},
            .more_words = has_base ? 0 : list.size};
  list.slot = slots_++;
  reader_bytes_ += list_bytes;
  bytes_ += has_base ? 0 : kSlotRecordBytes + fresh_.changes.size();
  return {&list.last_use, list.slot, true};
}

void LatestLists::start_over(List& list, size_t size) {
  changes_.resize(std::max(changes_.size(), size * format::WordChanges::kMostBytesPerWord));
  words_.resize(words_.size() + size);
  list = {.offset = static_cast<uint32_t>(words_.size() - size),
          .size = static_cast<uint32_t>(size)};
}

[[gnu::noinline]] void LatestLists::clear() {
  lists_.fill({});
  words_.clear();
  slots_ = 0;
  reader_bytes_ = bytes_ = 0;
}

}  // namespace kerntap::record
