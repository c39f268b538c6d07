// What can be said of dumps without holding their values.
#pragma once

#include <optional>
#include <vector>

#include "features/dumps/dump_rows.hpp"

namespace kerntap::tool {

/// One value and its place.
struct PlacedValue {
  DumpRow row;
  uint64_t element;  ///< Its index in the program's array, of which a stride skips some.
  read::DumpValue value;
};

/// The extremes, the mean and the deviation are those of the finite values. A complex value counts
/// by its magnitude.
struct DumpStatistics {
  uint64_t zeros = 0;
  uint64_t nans = 0;
  uint64_t infinities = 0;
  uint64_t finite = 0;
  std::optional<read::DumpValue> least;
  std::optional<read::DumpValue> greatest;
  long double mean = 0;
  long double squared_deviations = 0;

  void add(const read::DumpValue& value);
  [[nodiscard]] std::optional<double> average() const;
  [[nodiscard]] std::optional<double> deviation() const;

 private:
  long double least_key_ = 0;
  long double greatest_key_ = 0;
};

/// The dumps of one site. It has the most passes of any thread, the most blocks of any launch,
/// the most threads of any block, and the most elements of any call.
struct DumpSummary {
  const DumpSite* site = nullptr;
  uint64_t origins = 0;
  uint64_t passes = 0;
  uint64_t blocks = 0;
  uint64_t threads = 0;
  uint64_t elements = 0;
  uint64_t values = 0;
  DumpStatistics statistics;  ///< Only on request.
};

/// One summary for each site, sorted by label.
std::vector<DumpSummary> summarize_dumps(DumpRows& rows, const DumpQuery& query,
                                         bool with_statistics);

struct NonFiniteValues {
  std::optional<PlacedValue> first;  ///< By its launch's start, and then in the order of the calls.
  uint64_t count = 0;
  uint64_t searched = 0;
};

/// Finds NaNs and infinities.
NonFiniteValues find_non_finite(DumpRows& rows, const DumpQuery& query);

}  // namespace kerntap::tool
