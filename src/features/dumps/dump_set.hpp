#pragma once

#include <span>
#include <string>
#include <vector>

#include "features/dumps/dump_rows.hpp"

namespace kerntap::tool {

/// A row with all its values.
struct HeldRow : DumpRow {
  std::string_view bytes;

  [[nodiscard]] size_t size() const { return bytes.size() / KERNTAP_TYPE_BYTES(site->type); }
  [[nodiscard]] read::DumpValue operator[](size_t index) const {
    return read::DumpValue::at(site->type, bytes, index);
  }
};

/// The rows that a query admits, in memory, by launch, pass, block and thread.
class DumpSet {
 public:
  DumpSet(DumpRows& rows, const DumpQuery& query);
  DumpSet(const DumpSet&) = delete;
  DumpSet& operator=(const DumpSet&) = delete;
  ~DumpSet() = default;

  [[nodiscard]] const std::vector<HeldRow>& rows() const { return rows_; }

 private:
  std::string bytes_;
  std::vector<HeldRow> rows_;
};

/// How rows of one label lie in an array.
struct DumpShape {
  kerntap_type type;
  std::vector<uint64_t> extents;
  std::vector<std::string_view> axes;  ///< Their names.
  bool is_ragged = false;              ///< Then it has one axis.

  /// Throws DumpError if the rows, of which there are some, have several types.
  static DumpShape of(std::span<const HeldRow> rows);

  /// "(4, 128, 16), by block, thread, element".
  [[nodiscard]] std::string text() const;
};

/// As NumPy prints a shape.
std::string tuple_text(std::span<const uint64_t> extents);

}  // namespace kerntap::tool
