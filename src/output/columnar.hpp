// A binary stream of rows, column by column, which NumPy takes in without touching each row. Its
// only reader is python/kerntap/_columnar.py, which ships with the command, so it may change
// freely.
//
// The stream is a schema and then any number of batches. The schema is a line of JSON that gives
// each key's type. A batch is a line of JSON, followed by the arrays that it mentions, in the order
// in which it mentions them:
//
//     pool      The size of a text with one JSON value on each line. They are all different, and
//               are numbered from 1.
//     lists     Lists of records, as indexes into the pool, so that a record which many lists have
//               in common is read once. They are numbered downwards from -1.
//     order     An array with the number by which the reader sorts the rows of all batches.
//     groups    An array for each group of columns, with each row's index into those columns.
//     columns   For each column that has a value: its key, its group, and an array of values.
//               The values of text and lists are indexes into the pool, and reals are their bits.
//
// An array is stored as its least number, and each known number's distance from that in 0, 1, 2, 4
// or 8 bytes. If some values are unknown, a byte for each value follows and is 1 for those.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "output/column.hpp"

namespace kerntap::tool {

/// The first line of the stream. The reader keeps only the `last` rows, if that is given.
std::string columnar_schema(const AnyColumns& columns, std::optional<size_t> last);

class ColumnarBatch {
 public:
  /// A column of group 0 is computed for every row. One of any other group is computed only for the
  /// first row of the batch that has a given fingerprint for that group.
  struct Source {
    AnyColumn column;
    size_t group = 0;
  };

  explicit ColumnarBatch(const std::vector<Source>& sources);
  explicit ColumnarBatch(const AnyColumns& columns);

  /// `fingerprints` begins with that of group 1. Returns whether any of them was new.
  bool add(const void* row, int64_t order, std::span<const uint64_t> fingerprints = {});

  [[nodiscard]] bool is_full() const { return order_.values.size() >= kMostRows; }

  /// Returns the batch's bytes, and empties it. A batch without rows has no bytes.
  std::string take();

 private:
  static constexpr size_t kMostRows = 65'536;

  struct Array {
    std::vector<int64_t> values;   ///< Only those that are known.
    std::vector<uint8_t> unknown;  ///< For all rows up to the last that is known, once one is not.
    size_t size = 0;

    void add(int64_t value);
    void add_unknown() { ++size; }
    void mark_unknown_rows();
    Record encode(std::string& out);
  };
  struct Cells {
    AnyColumn column;
    Array array;
    bool is_real = false;
    bool is_unsigned = false;  ///< Whether a value is too large for a signed number.
  };
  struct Group {
    std::vector<Cells> columns;
    std::unordered_map<uint64_t, int64_t> index_by_fingerprint;
    Array indexes;
  };

  void add_column(const AnyColumn& column, size_t group);
  void add_cells(Group& group, const void* row);
  static void add_number(Cells& cells, const Value& value);
  int64_t pooled(const Value& value);

  std::vector<Group> groups_;
  Array order_;
  std::string pool_;
  std::unordered_map<std::string, int64_t> index_by_json_;
  int64_t pool_size_ = 0;
  List lists_;
  std::string json_;
};

}  // namespace kerntap::tool
