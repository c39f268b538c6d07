// Writes one thread's launches, spans and outcomes into its two lanes.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "format/codec.hpp"
#include "format/records.hpp"
#include "record/catalog/stated_entries.hpp"
#include "record/context/open_ranges.hpp"
#include "record/file/lane.hpp"
#include "record/launches/graph_slots.hpp"
#include "record/launches/launch_counter.hpp"
#include "record/launches/launch_slots.hpp"
#include "record/marks/begun_marks.hpp"
#include "record/marks/tick_clock.hpp"
#include "record/recorder.h"

namespace kerntap::record {

/// Hands out the ids of a shared counter from a private block, so that threads seldom touch it.
class IdBlock {
 public:
  explicit IdBlock(std::atomic<uint64_t>& counter) : counter_(counter) {}

  /// Returns the first of that many consecutive ids.
  uint64_t next(uint64_t count = 1) {
    if (end_ - next_ < count) {
      refill(std::max(count, kSize));
    }
    return std::exchange(next_, next_ + count);
  }

  /// All the ids that it has handed out are lower than this, and all later ones are not.
  [[nodiscard]] uint64_t bound() const { return next_; }

  /// Takes `id`, if that is the next one.
  bool take(uint64_t id) {
    if (id != next_ || id == end_) {
      return false;
    }
    ++next_;
    return true;
  }

 private:
  static constexpr uint64_t kSize = 256;

  /// If no other thread has taken ids meanwhile, the new block goes on from the old one.
  void refill(uint64_t count) {
    const uint64_t first = counter_.fetch_add(count, std::memory_order_relaxed);
    next_ = first == end_ ? next_ : first;
    end_ = first + count;
  }

  std::atomic<uint64_t>& counter_;
  uint64_t next_ = 0;
  uint64_t end_ = 0;
};

struct IdCounters {
  std::atomic<uint64_t> launches = 1;
  std::atomic<uint64_t> ranges = 1;
};

/// One thread's records. It takes no lock, and passes to another thread when its own has ended.
/// Its functions return 0 or false if the file has no room.
class alignas(64) Writer {
 public:
  Writer(ProcessFile& file, IdCounters& ids, OpenRanges& ranges, StatedEntries entries,
         uint32_t number, bool is_light);

  /// Makes the calling thread the one that later records belong to.
  void adopt();

  /// Prefetches the memory that `launch` will read for that kernel. It helps only if the caller has
  /// other work to do in between, such as finding the launch's Python line.
  void expect(uint32_t kernel) const { slots_.expect(kernel); }

  /// It takes `reserved` for its id, unless that is 0.
  uint64_t launch(const kerntap_launch& launch, uint64_t reserved);
  /// `context` is that of the nodes that have none.
  uint64_t replay(const kerntap_replay& replay, uint32_t context);
  uint64_t new_launch_id() { return launch_ids_.next(); }
  bool outcome(const kerntap_outcome& outcome);
  void finished(uint64_t launch);
  uint64_t new_range_id() { return range_ids_.next(); }
  /// These write a detached span. `tid` is its thread, or 0 for this one.
  bool begin_range(uint64_t range, std::string_view name, uint64_t tid = 0);
  bool end_range(uint64_t range);

  /// These set the record's time and id. `launch`, unless it is null, has the span's facts,
  /// arguments and context.
  bool begin_mark(format::SpanBeginRecord& record, const kerntap_launch* launch = nullptr);
  bool end_mark(format::SpanEndRecord record);

  /// The same for a span that takes no id. It begins at `begin_ns` or, if that is 0, now. Neither
  /// of its times comes before the lane's last record. `end_mark` can end it too.
  bool begin_host_span(const kerntap_launch& span, int64_t begin_ns);
  bool end_host_span(format::SpanEndRecord record, int64_t end_ns);

  /// Writes records of a catalog that is full, after the definitions that they need.
  bool add_entries(std::span<const format::CatalogEntryRecord> entries,
                   std::span<const Reference> needs);

  /// The host time, by its own thread's quick clock.
  int64_t now_ns() { return clock_.now_ns(); }

  /// The host time of its latest launch, or of the latest beginning or end of a span.
  const int64_t& last_record_ns() { return issues_.bases().time_ns; }

  /// The id of the mark that has just begun.
  uint64_t last_id() { return static_cast<uint64_t>(issues_.bases().id); }

  /// begin_mark and end_mark for a CPU launch with sound amounts, in a few instructions. They write
  /// nothing, and return false, if anything is out of the ordinary.
  bool try_begin_launch(uint32_t kernel, const kerntap_facts& facts) {
    using Record = format::ShortBeginRecord;
    Lane::Bases& bases = issues_.bases();
    int64_t time_ns = 0;
    if (!ready_ || !issues_.has_room(kMarkBytes) || !clock_.read_counter(time_ns)) [[unlikely]] {
      return false;
    }
    const int64_t delta_ns = time_ns - bases.time_ns;
    const auto widest = static_cast<uint64_t>(facts.m | facts.n | facts.k | kernel | delta_ns);
    if (kernel == 0 || widest > most_short_ ||
        !launch_ids_.take(static_cast<uint64_t>(bases.id + 1))) [[unlikely]] {
      return false;
    }
    bases.time_ns = time_ns;
    ++bases.id;
    marks_.push(issues_.next(), {.time_ns = time_ns, .id = bases.id});
    issues_.count_launch();
    const auto append = [&](size_t size, const auto... amounts) {
      issues_.append_fixed(Record::kKind, size, [&](char* payload) {
        auto& record = *reinterpret_cast<Record*>(payload);
        record.flags = static_cast<uint8_t>(facts.given);
        record.kernel = static_cast<uint16_t>(kernel);
        record.time_delta = static_cast<uint16_t>(delta_ns);
        record.m = static_cast<uint16_t>(facts.m);
        record.n = static_cast<uint16_t>(facts.n);
        record.k = static_cast<uint16_t>(facts.k);
        if constexpr (sizeof...(amounts) > 0) {
          const std::array stored = {amounts...};
          std::memcpy(payload + offsetof(Record, flops), &stored, sizeof stored);
        }
      });
    };
    if ((facts.given & KERNTAP_GIVEN_BYTES) != 0) {
      append(sizeof(Record), facts.flops, facts.bytes);
    } else if (std::bit_cast<uint64_t>(facts.flops) ==
               std::bit_cast<uint64_t>(Record::flops_of_product(facts.m, facts.n, facts.k))) {
      append(Record::kBytesOfProduct);
    } else if (fits_float(facts.flops)) {
      append(Record::kBytesWithFloat, static_cast<float>(facts.flops));
    } else {
      append(offsetof(Record, bytes), facts.flops);
    }
    return true;
  }

  bool try_end_launch() {
    constexpr uint64_t kLongestNs = (1 << 13) - 1;
    int64_t time_ns = 0;
    if (!clock_.read_counter(time_ns) || !ready_ || !issues_.has_room(kMarkBytes)) [[unlikely]] {
      return false;
    }
    const auto delta_ns = static_cast<uint64_t>(time_ns - issues_.bases().time_ns);
    if (delta_ns > kLongestNs) [[unlikely]] {
      return false;
    }
    issues_.bases().time_ns = time_ns;
    marks_.pop();
    issues_.append_fixed(format::SpanEndRecord::kKind, 2, [delta_ns](char* payload) {
      payload[0] = static_cast<char>((delta_ns << 1) | 0x80);  // Zigzagged, and in two bytes.
      payload[1] = static_cast<char>(delta_ns >> 6);
    });
    return true;
  }

 private:
  /// The room for either record of a mark, less its text.
  static constexpr size_t kMarkBytes = 18 * format::kMaxVarintBytes;

  /// Whether it is 0, or from 1 to 2^127 with few digits. Trying it would raise the program's
  /// floating-point flags.
  static bool fits_float(double amount) {
    const auto bits = std::bit_cast<uint64_t>(amount);
    return bits << 35 == 0 && ((bits >> 52) - 1023 < 127 || bits == 0);
  }

  /// Writes what a record of `bytes` will refer to, and leaves room for that record in the same
  /// run.
  bool prepare(const kerntap_launch& launch, size_t bytes, LaunchSlots::Choice& choice);
  [[gnu::noinline]] std::optional<LaunchSlots::Choice> prepare_new(const kerntap_launch& launch,
                                                                   LaunchSlots::Choice choice,
                                                                   size_t bytes);
  void append_arguments(const format::ArgumentsRecord* fresh);
  /// Writes the nodes. It fails if the file has no room, or a new run begins among them.
  bool define_graph(const kerntap_replay& replay);
  [[gnu::noinline]] bool state_entries(std::span<const Reference> needs, std::string_view facts,
                                       size_t bytes);
  [[gnu::noinline]] void forget_slots();
  [[gnu::noinline]] bool long_outcome(const kerntap_outcome& outcome);

  bool end_mark_at(format::SpanEndRecord record, int64_t time_ns);

  bool has_issue_room(size_t bytes) {
    return (ready_ && issues_.has_room(bytes)) || make_issue_room(bytes);
  }
  [[gnu::cold, gnu::noinline]] bool make_issue_room(size_t bytes);
  bool start_issue_chunk(size_t bytes);
  void restate(std::span<const OpenRanges::Range> ranges, std::span<BegunMarks::Copy> marks);

  /// Moves a running value, and returns by how much.
  static int64_t advance(int64_t& base, int64_t value) {
    return format::wrapping_sub(value, std::exchange(base, value));
  }
  int64_t advance_time(int64_t time_ns) { return advance(issues_.bases().time_ns, time_ns); }

  /// A launch's field for its description or its context.
  static uint64_t unless_same(uint32_t& last, uint32_t now) {
    return std::exchange(last, now) == now ? 0 : now + uint64_t{1};
  }

  ProcessFile& file_;
  Lane issues_;
  Lane outcomes_;
  IdBlock launch_ids_;
  IdBlock range_ids_;
  uint64_t tid_ = 0;
  bool ready_ = false;    ///< Whether the chunk names the thread, and no ends are owed.
  size_t owed_ends_ = 0;  ///< Of marks that a thread left open, or whose ends found no room.
  /// The largest value that the short record for the start of a launch may hold. It is 0 in light
  /// mode, which turns that record off, because it does not update the count of launches.
  uint64_t most_short_;
  TickClock clock_;
  std::unique_ptr<LaunchCounter> counter_;  ///< It is null except in light mode.
  LaunchSlots slots_;
  GraphSlots graphs_;
  StatedEntries entries_;
  uint64_t runs_ = 0;       ///< How often the three above have been emptied.
  bool holds_run_ = false;  ///< Whether a graph is being written that needs the run to go on.
  format::ListBuilder scratch_;
  std::string zeros_;
  BegunMarks marks_;
  OpenRanges::List ranges_;
};

}  // namespace kerntap::record
