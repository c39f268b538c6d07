// Rows in the order of an array's axes, with their values at hand.
#pragma once

#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "features/dumps/dump_rows.hpp"
#include "features/dumps/value_store.hpp"

namespace kerntap::tool {

/// A row whose values a DumpSet holds.
struct HeldRow : DumpRow {
  uint64_t offset = 0;  ///< Where they begin in the set's store.
  uint64_t size = 0;    ///< How many there are.
};

/// Those of the rows that a query admits. The view points to both.
inline auto admitted(std::span<const HeldRow> rows, const DumpQuery& query) {
  return rows | std::views::filter([&query](const HeldRow& row) { return query.admits(row); });
}

/// Rows, sorted by launch, pass, block and thread.
class DumpSet {
 public:
  /// Reads those that the query admits.
  DumpSet(DumpRows& rows, const DumpQuery& query);

  [[nodiscard]] const std::vector<HeldRow>& rows() const { return rows_; }

  /// The bytes of one value, which last until the next is read.
  [[nodiscard]] std::string_view bytes(const HeldRow& row, uint64_t index) const {
    const size_t size = KERNTAP_TYPE_BYTES(row.site->type);
    return store_->read(row.offset + (index * size), size);
  }
  [[nodiscard]] read::DumpValue value(const HeldRow& row, uint64_t index) const {
    return read::DumpValue::at(row.site->type, bytes(row, index), 0);
  }

 private:
  friend class LabelReader;

  explicit DumpSet(std::shared_ptr<ValueStore> store) : store_(std::move(store)) {}

  void add(const DumpPiece& piece);
  void sort();

  std::shared_ptr<ValueStore> store_;
  std::vector<HeldRow> rows_;
};

/// Reads one label after another. A pass over the trace also reads the labels that follow in
/// alphabetical order, as far as they are small, so thousands of labels take only a few passes.
class LabelReader {
 public:
  /// Only the rows that `query` admits are read. Its label does not count.
  explicit LabelReader(DumpRows& rows, DumpQuery query = {})
      : rows_(rows), query_(std::move(query)) {
    query_.label.reset();
  }

  DumpSet read(const std::string& label);

 private:
  void read_from(const std::string& label);

  DumpRows& rows_;
  DumpQuery query_;
  std::map<std::string, DumpSet, std::less<>> ahead_;
};

/// How rows of one label lie in an array.
struct DumpShape {
  kerntap_type type;
  std::vector<uint64_t> extents;
  std::vector<std::string_view> axes;  ///< Their names.
  bool is_ragged = false;              ///< Whether the rows make no box. The array is then flat.

  /// The query must admit some of the rows. Throws DumpError if those have several types.
  static DumpShape of(std::span<const HeldRow> all, const DumpQuery& query = {});

  /// "(4, 128, 16), by block, thread, element".
  [[nodiscard]] std::string text() const;
};

/// As NumPy prints a shape.
std::string tuple_text(std::span<const uint64_t> extents);

}  // namespace kerntap::tool
