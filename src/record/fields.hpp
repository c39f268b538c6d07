// The C interface's strings and arrays, as the fields of records.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "format/codec.hpp"
#include "format/layout.hpp"
#include "format/records.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// A string that may be null, cut to `limit` bytes with a mark.
class BoundedText {
 public:
  explicit BoundedText(const char* text, size_t limit = format::kMaxNameBytes)
      : BoundedText({text, text != nullptr ? strnlen(text, limit + 1) : 0}, limit) {}
  explicit BoundedText(std::string_view text, size_t limit = format::kMaxNameBytes) : view_(text) {
    if (view_.size() > limit) {
      truncated_.append(view_.substr(0, limit)).append(format::kTruncationMark);
    }
  }
  [[nodiscard]] std::string_view view() const { return truncated_.empty() ? view_ : truncated_; }

 private:
  std::string_view view_;
  std::string truncated_;
};

inline void add_facts(format::ListBuilder& list, const kerntap_fact* facts, size_t count) {
  for (const kerntap_fact& fact : std::span(facts, count)) {
    list.add(format::FactItem{.key = fact.key, .value = fact.value});
  }
}

}  // namespace kerntap::record
