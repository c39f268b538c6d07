// Finds out what each column of a sample table holds, from the names in its header and from those
// that the user gave with --column.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::read {

/// Where a sample table has each of its columns.
struct SampleHeader {
  enum Column : size_t {
    kKernel,
    kM,
    kN,
    kK,
    kTime,
    kPrecision,
    kDevice,
    kBatch,
    kUnit,
    kBytes,
    kThreads,
    kFlops
  };
  static constexpr auto kNames =
      std::to_array<std::string_view>({"kernel", "m", "n", "k", "time", "precision", "device",
                                       "batch", "unit", "bytes", "threads", "flops"});

  /// What the user says about the columns, where their names do not.
  struct Hints {
    /// The name that a column has in the header. An empty one means that the table has none.
    std::map<Column, std::string> names;
    std::optional<double> unit_seconds;  ///< For times that state no unit.
  };

  static SampleHeader of(std::span<const std::string> cells, const Hints& hints);

  /// Names a column that a table needs and this line lacks. It is empty if the line is a header.
  [[nodiscard]] std::string missing() const;
  [[nodiscard]] size_t known_columns() const;

  /// What the time is a function of: "sizes", or else "bytes", "threads" or "flops".
  [[nodiscard]] std::string_view input() const { return amount ? kNames.at(*amount) : "sizes"; }

  /// What messages call a column.
  [[nodiscard]] std::string_view name_of(Column column) const {
    return kNames.at(column == kM ? amount.value_or(kM) : column);
  }

  std::array<std::optional<size_t>, kNames.size()> places;
  std::optional<Column> amount;     ///< Bytes, threads or flops, if they stand for the sizes.
  std::vector<std::string> absent;  ///< The names in the hints that no cell has.
  size_t width = 0;                 ///< The number of cells up to the last one that has a name.
  size_t cell_count = 0;
  double unit_seconds = 1;  ///< The unit of the time column.
  std::string fault;        ///< Why it cannot be used, if it is a header.
};

/// The seconds in "ms" or "microseconds". Nothing for another word.
std::optional<double> seconds_in(std::string_view unit);

/// The same for a unit at either end of a label, as in "latency_us", "ms/call" or "[ms]".
std::optional<double> unit_in_name(std::string_view name);

}  // namespace kerntap::read
