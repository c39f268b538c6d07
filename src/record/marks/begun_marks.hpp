// Remembers the beginnings of open marks, so that a new run of chunks can state them again.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "format/codec.hpp"
#include "format/short_begin.hpp"
#include "record/file/lane.hpp"

namespace kerntap::record {

/// The marks that a writer has begun and not yet ended, which it states again in a chunk that must
/// stand alone. Nearly all marks end in the chunk in which they began, so a mark costs only a note
/// of where its record is. The records are copied when the writer leaves the chunk.
class BegunMarks {
 public:
  struct Copy {
    format::StillOpenRecord record;
    std::string name;
  };

  /// `record` is the mark's beginning in the current chunk, and `bases` has its time and id.
  void push(const char* record, Lane::Bases bases) {
    places_[depth_++ % places_.size()] = {record, bases};
  }

  /// Late in its exit, a thread may end a mark that `clear` has forgotten.
  void pop() { depth_ -= depth_ > 0 ? 1 : 0; }

  /// Forgets them all, and returns how many there were.
  size_t clear() { return std::exchange(depth_, 0); }

  /// Outermost first. After this call, nothing refers to the current chunk.
  std::vector<Copy>& copy_out() {
    copies_.resize(std::min(depth_, places_.size()));
    for (size_t depth = 0; depth < copies_.size(); ++depth) {
      if (Place& place = places_[depth]; place.record != nullptr) {
        copies_[depth] = copy_of(place);
        place.record = nullptr;
      }
    }
    return copies_;
  }

 private:
  struct Place {
    const char* record;  ///< Null once it has been copied.
    Lane::Bases bases;
  };

  static Copy copy_of(const Place& place) {
    // A record's size and fields are encoded as a string is. It is whole, so it bounds itself.
    std::string_view payload;
    format::Decoder({place.record + 1, format::kMaxChunkBytes})(payload);
    format::SpanBeginRecord begin;
    if (static_cast<format::RecordKind>(*place.record) == format::RecordKind::kShortBegin) {
      begin = format::widened(payload);
    } else {
      format::decode(payload, begin);
    }
    begin.time_delta = place.bases.time_ns;
    begin.id_gap = place.bases.id - 1;
    begin.description = begin.arguments = begin.context = 0;
    return {{begin}, std::string(begin.name)};
  }

  size_t depth_ = 0;
  std::array<Place, format::kMaxMarkDepth> places_{};
  std::vector<Copy> copies_;
};

}  // namespace kerntap::record
