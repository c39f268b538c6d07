#include "features/report/imbalance.hpp"

#include <algorithm>
#include <map>

#include "query/dimensions.hpp"

namespace kerntap::tool {
namespace {

/// Takes the processes of one worker after another.
class BalanceTally {
 public:
  void add(const read::Process* worker, const KernelTime& part) {
    if (worker != worker_) {
      close_worker();
      worker_ = worker;
    }
    balance_.kernel = part.kernel;
    balance_.calls += part.calls;
    worker_ns_ = saturating_add(worker_ns_, part.self_ns.value_or(0));
    is_timed_ |= part.self_ns.has_value();
  }

  Balance finish(size_t all_workers) {
    close_worker();
    balance_.min_ns = balance_.workers < all_workers ? 0 : balance_.min_ns;
    balance_.mean_ns = total_ns_ / static_cast<int64_t>(std::max<size_t>(all_workers, 1));
    return balance_;
  }

 private:
  void close_worker() {
    if (worker_ == nullptr) {
      return;
    }
    const int64_t own_ns = std::exchange(worker_ns_, 0);
    balance_.min_ns = balance_.workers++ == 0 ? own_ns : std::min(balance_.min_ns, own_ns);
    if (is_timed_ && (balance_.slowest == nullptr || own_ns > balance_.max_ns)) {
      balance_.max_ns = own_ns;
      balance_.slowest = worker_;
    }
    total_ns_ = saturating_add(total_ns_, own_ns);
    is_timed_ = false;
  }

  Balance balance_;
  int64_t total_ns_ = 0;
  const read::Process* worker_ = nullptr;
  int64_t worker_ns_ = 0;
  bool is_timed_ = false;
};

std::map<uint64_t, std::vector<const ProcessSummary*>> by_worker(
    std::span<const ProcessSummary> processes, const read::Trace& trace) {
  const bool has_ranks = trace.has_ranks();
  std::map<uint64_t, std::vector<const ProcessSummary*>> workers;
  // A rank that launched nothing may have no file. Under a second launcher, a task is no rank.
  const bool tasks_are_ranks = std::ranges::all_of(processes, [](const ProcessSummary& one) {
    return !one.process->task() || one.process->task() == one.process->rank();
  });
  if (has_ranks && tasks_are_ranks && processes.size() == trace.processes().size()) {
    for (const read::Task& task : trace.tasks()) {
      workers.try_emplace(task.number);
    }
  }
  // Runs follow one another, so the nth process of each is the same worker.
  std::vector<uint64_t> workers_of_run(trace.runs());
  for (const ProcessSummary& one : processes) {
    // An elastic job may have begun with a single rank.
    if (has_ranks ? one.process->is_in_job() || one.process->task() : one.kernel_calls > 0) {
      workers[has_ranks ? one.process->rank().value_or(0)
                        : workers_of_run[trace.run_of(*one.process)]++]
          .push_back(&one);
    }
  }
  return workers;
}

}  // namespace

void KernelTime::add(const KernelTime& other) {
  kernel = other.kernel;
  calls += other.calls;
  add_time(self_ns, other.self_ns);
}

void ProcessSummary::add(const ProcessSummary& part) {
  calls.add(part.calls);
  kernel_calls += part.kernel_calls;
  add_time(kernel_ns, part.kernel_ns);
  collective_ns = saturating_add(collective_ns, part.collective_ns);
  first_start_ns = std::min(first_start_ns, part.first_start_ns);
  last_end_ns = std::max(last_end_ns, part.last_end_ns);
  first_untimed_ns = std::min(first_untimed_ns, part.first_untimed_ns);
  last_timed_ns = std::max(last_timed_ns, part.last_timed_ns);
}

Imbalance find_imbalance(std::span<const ProcessSummary> processes, const read::Trace& trace) {
  Imbalance imbalance{.is_of_ranks = trace.has_ranks()};
  BalanceTally all;
  std::map<ByKernel, BalanceTally> by_kernel;
  for (const auto& [number, members] : by_worker(processes, trace)) {
    const read::Process* busiest =
        members.empty() ? nullptr
                        : std::ranges::max(members, {}, &ProcessSummary::kernel_ns)->process;
    Imbalance::Worker& worker = imbalance.workers.emplace_back(
        imbalance.is_of_ranks || busiest == nullptr ? number : busiest->pid());
    for (const ProcessSummary* member : members) {
      // The quickest rank waits longest in NCCL's kernels, so they would hide the imbalance.
      std::optional<int64_t> own_ns = member->kernel_ns;
      if (own_ns) {
        own_ns = format::wrapping_sub(*own_ns, member->collective_ns);
      }
      worker.kernel_ns = saturating_add(worker.kernel_ns, own_ns.value_or(0));
      all.add(busiest, {nullptr, member->kernel_calls, own_ns});
      for (const KernelTime& part : member->kernels) {
        by_kernel[ByKernel::of(*part.kernel)].add(busiest, part);
      }
    }
  }
  imbalance.all = all.finish(imbalance.workers.size());
  for (auto& [key, tally] : by_kernel) {
    imbalance.kernels.push_back(tally.finish(imbalance.workers.size()));
  }
  std::ranges::stable_sort(imbalance.kernels, std::greater(), [](const Balance& balance) {
    return std::pair(balance.excess_ns(), balance.max_ns);
  });
  return imbalance;
}

}  // namespace kerntap::tool
