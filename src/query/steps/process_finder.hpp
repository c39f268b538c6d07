// Finds the steps of one process, in a window that moves along its issues.
//
// In each window, the loops that are known from earlier windows claim their iterations first. New
// loops are sought only among the issues that remain, so a long run costs little more than its
// first window.
#pragma once

#include <optional>
#include <vector>

#include "query/steps/issue_maker.hpp"
#include "query/steps/loop.hpp"
#include "query/steps/step_list.hpp"

namespace kerntap::tool {

class ProcessStepFinder {
 public:
  /// A step may have a quarter as many issues.
  static constexpr size_t kWindow = size_t{1} << 18;

  ProcessStepFinder(read::Process& process, size_t most_entries)
      : process_(process), list_(most_entries) {}

  /// These take what comes next. The first empties the lists that it is given.
  void take(std::vector<Issue>& issues, std::vector<Passage>& passages);
  void take(const HostWaits& waits) { waits_.merge(waits); }
  std::optional<ProcessSteps> finish();

 private:
  struct KnownLoop {
    Loop loop;
    std::optional<uint16_t> phase;  ///< Nothing if its iterations are no steps.
  };
  struct Claim {
    Stretch stretch;
    std::optional<uint16_t> phase;
  };
  /// The issues of the window that nothing has claimed, each with its place in the window.
  struct Unclaimed {
    std::vector<Issue> issues;
    std::vector<size_t> places;
  };

  void search(Issues window, bool is_last);
  void claim_marked_steps(Issues window);
  void claim_iterations(const KnownLoop& known, Issues issues, const Unclaimed* unclaimed,
                        bool is_new);
  bool claim(const Stretch& stretch, const std::optional<uint16_t>& phase);
  [[nodiscard]] Unclaimed unclaimed_in(Issues window) const;
  size_t hand_over(Issues window, size_t until);

  read::Process& process_;
  StepList list_;
  HostWaits waits_;
  std::vector<Issue> issues_;
  std::vector<Passage> passages_;
  std::vector<std::pair<uint64_t, uint16_t>> marked_phases_;  ///< By RangeRole::hash.
  std::vector<KnownLoop> loops_;                              ///< The longest comes first.
  size_t searches_to_skip_ = 0;
  size_t fruitless_searches_ = 0;
  // These are of the current window.
  std::vector<Claim> claims_;
  std::vector<uint8_t> is_claimed_;
  size_t claimed_ = 0;
};

}  // namespace kerntap::tool
