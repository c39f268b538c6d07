#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "cli/options/topics.hpp"
#include "features/log/launch_table.hpp"
#include "output/record_stream.hpp"
#include "output/style.hpp"
#include "query/filter.hpp"
#include "read/events.hpp"
#include "read/trace_reader.hpp"

namespace kerntap::tool {

/// The time between two looks at a growing trace.
inline constexpr std::chrono::milliseconds kFollowPause(40);

/// Prints a trace's launches and events, for `log` and for `run --live`.
class LaunchFeed {
 public:
  LaunchFeed(read::Trace& trace, Criteria criteria, const Topics& topics, const Style& style,
             bool follow, std::FILE* stream);

  /// Prints the launches that are there, or only the last ones of them.
  void print(std::optional<size_t> last = std::nullopt);

  /// Prints launches as they come. Between looks it calls `pause`, until that returns false.
  void follow(const std::function<bool()>& pause);

  /// Ends the output. Returns how many launches were read, printed or not.
  uint64_t finish();

 private:
  using Item = std::variant<read::Launch, read::Event>;

  template <typename Shown>
  void offer(const Shown& shown, std::optional<size_t> last);
  void expand_names();
  void offer_events(int64_t until_ns, std::optional<size_t> last);
  void add(const read::Launch& launch);
  void add(const read::Event& event);
  void add_header();
  void flush();

  read::TraceReader reader_;
  Topics topics_;
  std::optional<read::EventReader> events_;
  const read::Event* next_event_ = nullptr;
  std::deque<Item> kept_;
  const read::Trace& trace_;
  Criteria criteria_;
  size_t named_kernels_ = 0;  ///< How many the trace had when the names were last expanded.
  Filter filter_;
  Style style_;
  read::CallSites sites_;
  LaunchTable table_;
  RecordStream records_;
  std::FILE* stream_;
  std::string pending_;
  bool has_header_ = false;
  bool lacks_opencl_types_ = false;
  uint64_t read_ = 0;
};

}  // namespace kerntap::tool
