// Keeps the ranges that are open on each thread, and so gives every launch its path of ranges.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "read/amounts.hpp"

namespace kerntap::read {

class OpenMarks;

/// A range's name, after those of the ranges around it.
struct RangePath {
  /// A path names at most this many ranges, the outermost ones, and then ends in a mark.
  static constexpr size_t kMaxDepth = 256;

  std::shared_ptr<const RangePath> outer;
  std::string name;
  size_t depth;

  /// The names, outermost first and joined by '/'.
  [[nodiscard]] std::string text() const;
};

/// One passage through a range.
struct RangeSpan {
  std::shared_ptr<const RangePath> path;
  int64_t begin_ns = 0;
  std::optional<int64_t> duration_ns;
  OwnedAmounts claim;
  const std::string* group = nullptr;
  uint64_t tid = 0;
};

/// The ranges that are open on each thread of a process.
class OpenRanges {
 public:
  using Listener = std::function<void(const RangeSpan&)>;

  /// `listener`, if there is one, is told of each range when it is over.
  explicit OpenRanges(Listener listener) : listener_(std::move(listener)) {}

  /// Sets the span's path and thread.
  void begin(uint64_t tid, uint64_t range, std::string_view name, RangeSpan span);
  /// The listener is told only if the range `is_own`, and so not another part's.
  void end(uint64_t range, std::optional<int64_t> time_ns, bool is_own);

  /// Puts a worker of a parallel region inside the ranges that its leader had opened by then: up to
  /// the first range for which `began_later(range, span)` holds.
  void join(uint64_t tid, uint64_t leader_tid,
            const std::function<bool(uint64_t, const RangeSpan&)>& began_later);
  void leave_team(uint64_t tid);

  /// The marks of each thread are kept by its lane. These let a worker's lane find its leader's.
  void set_marks(uint64_t tid, const OpenMarks& marks) { threads_[tid].marks = &marks; }
  const OpenMarks* marks(uint64_t tid) { return threads_[tid].marks; }

  /// Ends those that are left, at a time that is unknown.
  void end_all();

  /// The thread's innermost open range, or null.
  std::shared_ptr<const RangePath> path(uint64_t tid) {
    return places_.empty() ? nullptr : threads_[tid].path;
  }

 private:
  struct Open {
    uint64_t range;
    std::string name;
    RangeSpan span;
  };
  struct Thread {
    std::map<uint64_t, Open> ranges;  ///< By order of beginning.
    std::shared_ptr<const RangePath> path;
    std::shared_ptr<const RangePath> leaders_path;  ///< What lies around all of its own ranges.
    const OpenMarks* marks = nullptr;

    void rebuild_path();
  };
  struct Place {
    uint64_t tid;
    uint64_t order;
  };

  void report(const RangeSpan& span) const;

  Listener listener_;
  uint64_t begun_ = 0;
  std::map<uint64_t, Thread> threads_;
  std::unordered_map<uint64_t, Place> places_;
};

}  // namespace kerntap::read
