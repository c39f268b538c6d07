// Reads the traces and tables that `model fit` and `export --to pastix` take as inputs.
#pragma once

#include <string>
#include <vector>

#include "features/models/models.hpp"
#include "query/filter.hpp"
#include "read/tables/sample_table.hpp"

namespace kerntap::tool {

/// How traces and tables become samples.
struct SampleOptions {
  SampleLimits limits;
  Criteria criteria;
  std::optional<size_t> last;  ///< It counts in each trace by itself.
  read::TableOptions table;
};

/// Which of a kernel's variants is meant.
struct VariantOptions {
  std::string precision;
  std::string device;
  uint64_t batch = 0;
};

/// A folder is a trace, and anything else a table; "-" is standard input. With no inputs it takes
/// the latest trace. Throws Failure, also if `output` is one of them.
SampleGroups read_samples(std::vector<std::string> inputs, const SampleOptions& options,
                          const std::string& output);

/// Takes one value of --column, such as "time=latency_us". Throws Failure.
void add_column_hint(read::SampleHeader::Hints& hints, const std::string& text);

/// It points into `options`.
ModelChoice choice_of(const VariantOptions& options);

}  // namespace kerntap::tool
