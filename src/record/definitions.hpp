#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "format/codec.hpp"

namespace kerntap::record {

/// Numbers the distinct records of one kind in a process by their contents. It remembers them,
/// because the taps of a forked child go on using the ids in the child's new file.
template <typename Record>
class Definitions {
 public:
  /// Sets the record's id. Returns whether the record is new.
  bool assign_id(Record& record) {
    record.id = 0;
    format::ListBuilder contents;
    contents.add(record);
    const auto [entry, is_new] = ids_.emplace(contents.bytes(), ids_.size() + 1);
    record.id = entry->second;
    return is_new;
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [contents, id] : ids_) {
      Record record;
      format::decode(contents, record);
      record.id = id;
      visit(record);
    }
  }

 private:
  std::unordered_map<std::string, uint64_t> ids_;
};

}  // namespace kerntap::record
