// The traces and tables that `model fit` and `export --to pastix` take, and their options.
#pragma once

#include <CLI/CLI.hpp>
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

  /// The result points into these options.
  [[nodiscard]] ModelChoice choice() const {
    return {read::pastix::precision_named(precision), device, batch};
  }
};

void add_sample_options(CLI::App& command, SampleOptions& options);
void add_variant_options(CLI::App& command, VariantOptions& options);

/// A folder is a trace, and anything else a table; "-" is standard input. With no inputs it takes
/// the latest trace. Throws Failure if an input is bad, or if `output` is one of them.
SampleGroups read_samples(std::vector<std::string> inputs, const SampleOptions& options,
                          const std::string& output);

}  // namespace kerntap::tool
