// A tuning table often has columns such as `block_size`, which a model does not read. If one of
// them explains why equal sizes take different times, then one model for all rows misleads.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "read/tables/sample_header.hpp"
#include "read/tables/sample_table.hpp"

namespace kerntap::read {

class UnreadColumns {
 public:
  /// Starts over with a new header.
  void begin(const SampleHeader& header, std::span<const std::string> cells);

  /// `kernel` stands for the model that the row goes into. Only the first rows are examined.
  void add(const void* kernel, const SampleTable::Row& row, std::span<const std::string> cells);

  /// The names of the columns on whose value the time depends.
  [[nodiscard]] std::vector<std::string> influential() const;

 private:
  struct Sample {
    size_t problem;
    double log_seconds;
    std::vector<std::string> values;  ///< In the order of `columns_`.
  };

  std::vector<std::pair<size_t, std::string>> columns_;  ///< Their places and names.
  std::map<std::pair<const void*, std::array<double, 3>>, size_t> problems_;
  std::vector<Sample> samples_;
};

}  // namespace kerntap::read
