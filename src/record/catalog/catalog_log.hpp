// The catalog of a process's file, and its blobs. Neither is ever written over. So where the file
// keeps only its newest launches, the two may take only an eighth of it, and then count as full.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "record/file/lane.hpp"

namespace kerntap::record {

/// One thread uses it at a time. It counts the records that the file has no room for.
class CatalogLog {
 public:
  explicit CatalogLog(ProcessFile& file) : file_(file) {}

  /// Whether `bytes` more would be more than its share of the file.
  [[nodiscard]] bool is_full(size_t bytes = 0) const {
    return file_.keeps_last() && bytes_ + bytes > file_.limit_bytes() / 8;
  }

  void add(format::RecordKind kind, std::string_view payload);

  template <typename Record>
  void add(const Record& record) {
    add(Record::kKind, format::encode(record));
  }

  /// Writes a blob under `new_id` and returns that, unless an equal one has an id already. A blob
  /// that does not fit is not written, and a reader then finds nothing under its id.
  uint64_t add_blob(uint64_t new_id, std::string_view bytes);

 private:
  ProcessFile& file_;
  Lane records_{file_, format::LaneKind::kCatalog, 0};
  Lane blobs_{file_, format::LaneKind::kBlobs, 0};
  uint64_t bytes_ = 0;
  std::unordered_map<uint64_t, uint64_t> blob_ids_;  ///< By a hash of the contents.
};

}  // namespace kerntap::record
