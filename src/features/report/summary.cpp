#include "features/report/summary.hpp"

#include <algorithm>
#include <memory>

#include "features/report/imbalance.hpp"
#include "features/report/summarizer.hpp"
#include "read/support/in_parallel.hpp"

namespace kerntap::tool {

void TransferSummary::add(const TransferSummary& other) {
  calls.add(other.calls);
  if (other.bytes) {
    bytes = bytes.value_or(0) + *other.bytes;
  }
  add_time(total_ns, other.total_ns);
  rate.add(other.rate);
}

void DeviceSummary::add(const DeviceSummary& other) {
  launches += other.launches;
  launches_ns = saturating_add(launches_ns, other.launches_ns);
  transfers_ns = saturating_add(transfers_ns, other.transfers_ns);
  short_gaps.add(other.short_gaps);
  peak_bytes = std::max(peak_bytes, other.peak_bytes);
}

Summary summarize(read::Trace& trace, View view) {
  const read::Step step = trace.reading();
  const auto read_one = [&](size_t place) {
    auto own = std::make_unique<Summarizer>(view);
    own->read(*trace.processes()[place]);
    return own;
  };
  std::unique_ptr<Summarizer> all;
  read::in_parallel(trace.processes().size(), read_one, [&all](std::unique_ptr<Summarizer> own) {
    if (all) {
      all->take_in(*own);
    } else {
      all = std::move(own);
    }
  });
  Summary summary{.trace = &trace, .view = view};
  if (all) {
    all->finish(summary);
  }
  const std::vector<read::Ending> endings = read::process_endings(trace);
  for (size_t place = 0; place < endings.size(); ++place) {
    summary.processes[place].ending = endings[place];
  }
  summary.counted = count_calls(trace);
  summary.flops = summary.counted.added_to(summary.flops);
  summary.imbalance = find_imbalance(summary.processes, trace);
  summary.clocks = compare_clocks(trace);
  summary.loss = measure_loss(trace);
  return summary;
}

}  // namespace kerntap::tool
