// Writes launches in the columnar stream from which the Python module makes a data frame.
#include <string>
#include <vector>

#include "features/log/launch_columns.hpp"
#include "output/columnar.hpp"
#include "query/scan.hpp"

namespace kerntap::tool {
namespace {

/// The collector. Each fork encodes its own part, and the original writes the parts in order.
class LaunchBatches {
 public:
  static constexpr bool kNeedsContents = true;

  LaunchBatches(const std::vector<ColumnarBatch::Source>& sources, const Sink& sink)
      : sources_(&sources), sink_(&sink), batch_(sources) {}

  [[nodiscard]] LaunchBatches fork(const read::Part& /*part*/) const { return {*sources_, *sink_}; }

  void add(const read::Launch& launch) {
    if (batch_.add(&launch, launch.recorded_ns, fingerprints_of(launch))) {
      fingerprinted_.push_back(launch);
    }
    if (batch_.is_full() || fingerprinted_.size() == kMostFingerprinted) {
      end_part();
    }
  }

  void end_part() {
    encoded_.push_back(batch_.take());
    fingerprinted_.clear();
  }

  void merge(LaunchBatches&& later) {
    for (const std::string& batch : later.encoded_) {
      (*sink_)(batch);
    }
  }

 private:
  static constexpr size_t kMostFingerprinted = 16'384;

  const std::vector<ColumnarBatch::Source>* sources_;
  const Sink* sink_;
  ColumnarBatch batch_;
  /// Fingerprints are made of addresses. These copies keep those from being reused within a batch.
  std::vector<read::Launch> fingerprinted_;
  std::vector<std::string> encoded_;
};

}  // namespace

void write_launch_batches(const Selection& selection, Names names, const Sink& sink,
                          StackFrames frames) {
  std::vector<ColumnarBatch::Source> sources;
  for (const LaunchColumn& one : launch_columns_with_dependence(selection.trace(), names, frames)) {
    sources.push_back({one.column, static_cast<size_t>(one.depends_on)});
  }
  LaunchBatches batches(sources, sink);
  scan(selection, "reading the trace", batches);
}

}  // namespace kerntap::tool
