#include "cli/support/launch_feed.hpp"

#include <algorithm>
#include <utility>

#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "features/log/events.hpp"
#include "features/log/launch_record.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kFlushBytes = size_t{64} << 10;

/// People want to see a launch that hangs. Programs want each launch once, and whole.
read::InFlight in_flight_rule(Format format, bool follow) {
  if (!follow) {
    return read::InFlight::kReport;
  }
  return format == Format::kTable ? read::InFlight::kAnnounce : read::InFlight::kAwait;
}

bool lacks_opencl_types(const read::Kernel& kernel) {
  return kernel.backend == KERNTAP_BACKEND_OPENCL && !kernel.parameters.empty() &&
         kernel.parameters.front().type.empty();
}

int64_t feed_time_ns(const read::Launch& launch) {
  return launch.recorded_ns;
}

int64_t feed_time_ns(const read::Event& event) {
  return event.time_ns;
}

}  // namespace

LaunchFeed::LaunchFeed(read::Trace& trace, Criteria criteria, const Topics& topics,
                       const Style& style, bool follow, std::FILE* stream)
    : reader_(trace, in_flight_rule(style.format, follow)),
      topics_(topics),
      trace_(trace),
      criteria_(std::move(criteria)),
      filter_(criteria_),
      style_(style),
      table_(trace, style.names, sites_),
      records_(style.format, topics.kernel ? launch_columns() : event_columns()),
      stream_(stream) {
  if (topics.has_events()) {
    if (topics.kernel && style.format == Format::kCsv) {
      throw Failure("launches and events have different columns; list them apart, or as jsonl");
    }
    events_.emplace(trace);
  }
  records_.begin(pending_);
}

template <typename Shown>
void LaunchFeed::offer(const Shown& shown, std::optional<size_t> last) {
  if (!filter_.admits(shown)) {
    return;
  }
  if (!last) {
    add(shown);
    return;
  }
  const size_t most = *last;
  const auto time_of = [](const Item& item) {
    return std::visit([](const auto& one) { return feed_time_ns(one); }, item);
  };
  // A launch that the reader set aside comes late, and is not the newer for that.
  kept_.emplace(std::ranges::upper_bound(kept_, feed_time_ns(shown), {}, time_of), shown);
  if (kept_.size() > most) {
    kept_.pop_front();
  }
}

void LaunchFeed::offer_events(int64_t until_ns, std::optional<size_t> last) {
  if (!events_) {
    return;
  }
  read::EventReader& events = *events_;
  for (; next_event_ != nullptr && next_event_->time_ns <= until_ns; next_event_ = events.next()) {
    if (next_event_->is_about_code() ? topics_.jit : topics_.mem) {
      offer(*next_event_, last);
    }
  }
}

void LaunchFeed::expand_names() {
  size_t kernels = 0;
  for (const auto& process : trace_.processes()) {
    kernels += process->catalog().kernels().size();
  }
  if (std::exchange(named_kernels_, kernels) != kernels) {
    criteria_ = with_patterns(trace_, std::move(criteria_));
    filter_ = Filter(criteria_);
  }
}

void LaunchFeed::print(std::optional<size_t> last) {
  expand_names();
  if (events_) {
    events_->resume();
    next_event_ = events_->next();
  }
  while (const read::Launch* launch = reader_.next()) {
    ++read_;
    offer_events(launch->recorded_ns, last);
    if (topics_.kernel) {
      offer(*launch, last);
    }
  }
  offer_events(INT64_MAX, last);
  for (const Item& item : std::exchange(kept_, {})) {
    std::visit([this](const auto& shown) { add(shown); }, item);
  }
  flush();
}

void LaunchFeed::follow(const std::function<bool()>& pause) {
  while (pause()) {
    reader_.update();
    print();
  }
  reader_.update_for_last_time();
  print();
}

uint64_t LaunchFeed::finish() {
  records_.end(pending_);
  flush();
  tell_problems(sites_);
  if (lacks_opencl_types_) {
    tell("OpenCL did not give some arguments' names and types; record with --opencl-arg-info");
  }
  return read_;
}

void LaunchFeed::add(const read::Launch& launch) {
  if (style_.format != Format::kTable) {
    records_.add(pending_, launch_record(launch, style_.names, sites_));
  } else {
    add_header();
    table_.append(pending_, launch);
    lacks_opencl_types_ = lacks_opencl_types_ || lacks_opencl_types(launch.kernel());
  }
  if (pending_.size() >= kFlushBytes) {
    flush();
  }
}

void LaunchFeed::add(const read::Event& event) {
  if (style_.format != Format::kTable) {
    records_.add(pending_, event_record(event));
  } else {
    add_header();
    pending_ += event_line(event);
  }
  if (pending_.size() >= kFlushBytes) {
    flush();
  }
}

void LaunchFeed::add_header() {
  if (!std::exchange(has_header_, true)) {
    pending_ += LaunchTable::header();
  }
}

void LaunchFeed::flush() {
  write_to(stream_, pending_);
  pending_.clear();
}

}  // namespace kerntap::tool
