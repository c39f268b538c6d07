// A launch is written when it is issued, and its outcome later and maybe by another thread. This
// file brings the two together.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "read/joins/issue_source.hpp"
#include "read/joins/open_ranges.hpp"
#include "read/joins/outcome_source.hpp"
#include "read/joins/waiting.hpp"
#include "read/launch.hpp"
#include "read/memory/memory_map.hpp"
#include "read/memory/pointer_history.hpp"
#include "read/process.hpp"
#include "read/support/merge.hpp"

namespace kerntap::read {

/// One process's launches, joined with their outcomes, in order of issue. Memory grows only with
/// the launches that are out of order: one whose outcome comes more than kMaxEarlyOutcomes later is
/// set aside, and handed out when that comes.
class OutcomeJoin {
 public:
  static constexpr size_t kMaxEarlyOutcomes = size_t{1} << 17;

  OutcomeJoin(const Part& part, const Waiting& waiting, Extras extras)
      : process_(*part.process),
        plan_(part),
        waiting_(waiting),
        extras_(std::move(extras)),
        ranges_(extras_.on_range),
        memory_(extras_.contents ? std::make_unique<MemoryMap>(process_) : nullptr) {}

  /// Goes on to what the process's last update found.
  void resume();

  /// The next launch, which lasts until the next call; or null if there is none for now.
  const Launch* next();

 private:
  /// kFound also stands for a launch that is known to have no outcome.
  enum class Search : uint8_t { kFound, kNotYet, kTooFar };

  Launch* join_next();
  IssueSource::Delivery read_issue();
  Search find_outcome();
  void place(const Outcome& outcome);
  bool unpark_one();

  Process& process_;
  PartPlan plan_;
  const Waiting& waiting_;
  Extras extras_;
  const DumpIndex* dumps_ = nullptr;
  std::set<const Lane*> lanes_;
  Merge<IssueSource> issues_;
  Merge<OutcomeSource> outcomes_;
  OpenRanges ranges_;
  std::unique_ptr<MemoryMap> memory_;
  PointerHistory pointers_;
  Launch issued_;
  bool holding_ = false;  ///< Whether `issued_` is still to be handed out.
  Launch late_;
  std::unordered_map<uint64_t, Outcome> early_;
  std::map<uint64_t, Launch> parked_;
  std::deque<Launch> unparked_;
};

}  // namespace kerntap::read
