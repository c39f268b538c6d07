// Each command's options, and the function that carries it out and returns its exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/dump_comparison.hpp"
#include "analysis/filter.hpp"
#include "analysis/summary.hpp"
#include "cli/recording.hpp"
#include "render/style.hpp"

namespace kerntap::cli {

struct RunOptions {
  RecordOptions record;
  std::vector<std::string> command;
  render::Style style;
  analysis::View view = analysis::View::kKernel;
  std::optional<int64_t> hang_after_ns;
  bool live = false;
  bool quiet = false;
};
int run(const RunOptions& options);

struct EnvOptions {
  RecordOptions record;
  render::Style style;
};
int env(const EnvOptions& options);

struct LogOptions {
  std::string trace;
  render::Style style;
  analysis::Criteria criteria;
  std::optional<size_t> last;
  bool follow = false;
  bool builds = false;
};
int log(const LogOptions& options);

struct ReportOptions {
  std::string trace;
  render::Style style;
  analysis::View view = analysis::View::kKernel;
};
int report(const ReportOptions& options);

struct BlameOptions {
  std::string trace;
  render::Style style;
};
int blame(const BlameOptions& options);

struct DumpOptions {
  std::string trace;
  render::Style style;
  analysis::DumpQuery query;
  bool hex = false;
  bool statistics = false;
  bool first_nan = false;
  std::optional<std::string> npy;
  std::optional<std::string> against;
  std::optional<std::string> against_label;
  analysis::Numbers against_launches;
  analysis::Tolerance tolerance;
};
int dump(const DumpOptions& options);

int doctor(const render::Style& style);

}  // namespace kerntap::cli
