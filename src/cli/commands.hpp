// Each command's options, and the function that carries it out and returns its exit status.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/filter.hpp"
#include "analysis/roofline.hpp"
#include "analysis/samples.hpp"
#include "analysis/summary.hpp"
#include "cli/dump_references.hpp"
#include "cli/start/recording.hpp"
#include "cli/topics.hpp"
#include "read/sample_table.hpp"
#include "render/style.hpp"

namespace kerntap::cli {

struct RunOptions {
  RecordOptions record;
  std::vector<std::string> command;
  render::Style style;
  analysis::View view = analysis::View::kKernel;
  std::optional<int64_t> hang_after_ns;
  uint64_t repeat = 1;
  std::optional<Topics> live;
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
  Topics topics;
  std::optional<size_t> last;
  bool follow = false;
  bool builds = false;
};
int log(const LogOptions& options);

struct ReportOptions {
  std::string trace;
  render::Style style;
  analysis::View view = analysis::View::kKernel;
  bool has_format = false;  ///< If not, the output's name may tell it.
  std::optional<std::string> output;
  // Only for a page.
  analysis::Peaks peaks;
  std::optional<std::string> compared_label;
  ReferenceOptions reference;
};
int report(const ReportOptions& options);
std::string report_page(read::Trace& trace, const analysis::Summary& summary,
                        const ReportOptions& options);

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
  ReferenceOptions reference;
};
int dump(const DumpOptions& options);

struct ShowOptions {
  std::string trace;
  std::string kernel;
  render::Style style;
  analysis::Peaks peaks;
};
int show(const ShowOptions& options);

struct DiffOptions {
  std::string before;
  std::string after;
  render::Style style;
  std::optional<double> fail_over_percent;
};
int diff(const DiffOptions& options);

/// How traces and tables become samples.
struct SampleOptions {
  uint64_t warm_up = analysis::kUsualWarmUp;
  read::TableOptions table;
};

/// Which of a kernel's variants is meant.
struct VariantOptions {
  std::string precision;
  std::string device;
  uint64_t batch = 0;
};

struct FitOptions {
  std::vector<std::string> inputs;
  std::string output;
  SampleOptions samples;
  render::Style style;
};
int model_fit(const FitOptions& options);

struct PredictOptions {
  std::string model;
  std::string kernel;
  std::array<std::optional<uint64_t>, 3> sizes;
  VariantOptions variant;
  render::Style style;
};
int model_predict(const PredictOptions& options);

struct ExportOptions {
  enum class Target : uint8_t { kPerfetto, kSqlite, kPastix };

  std::vector<std::string> inputs;
  std::string output;
  Target target = Target::kPastix;
  analysis::Criteria criteria;
  std::optional<size_t> last;
  bool writes_samples = false;
  SampleOptions samples;
  VariantOptions variant;
};
int export_to(const ExportOptions& options);
int export_to_pastix(const ExportOptions& options);

int doctor(const render::Style& style);

}  // namespace kerntap::cli
