#include "compute/cpu/team.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "compute/cpu/helper_threads.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap::compute {
namespace {

/// There are enough pieces that a slow core holds up little, and few enough that the calls cost
/// nothing.
constexpr size_t kBoxesPerThread = 8;

/// Cuts along x fall on multiples of this, so that two cores seldom write one cache line.
constexpr size_t kGrain = 16;

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

/// Cuts the outer axes first, so that rows stay long.
std::array<size_t, 3> choose_box(const std::array<size_t, 3>& threads) {
  std::array<size_t, 3> box = threads;
  size_t wanted = team_size() > 1 ? team_size() * kBoxesPerThread : 1;
  for (size_t axis = 3; axis-- > 0;) {
    box[axis] = divide_up(threads[axis], wanted);
    wanted = divide_up(wanted, divide_up(threads[axis], box[axis]));
  }
  box[0] = box[0] > kGrain ? divide_up(box[0], kGrain) * kGrain : box[0];
  return box;
}

class Job {
 public:
  explicit Job(const Operation& operation)
      : operation_(operation),
        box_(operation.geometry.has_block() ? operation.geometry.block
                                            : choose_box(operation.geometry.threads)) {
    for (size_t axis = 0; axis < 3; ++axis) {
      counts_[axis] = divide_up(operation.geometry.threads[axis], box_[axis]);
      boxes_ *= counts_[axis];
    }
  }

  [[nodiscard]] size_t boxes() const { return boxes_; }

  /// Each thread of the team calls it.
  void take_part() noexcept {
    const ScopedFloatMode launchers_mode(operation_.float_mode);
    QueueState::inside() = queue_;
    kerntap_task_enter(operation_.task);
    try {
      const size_t shared_bytes = operation_.geometry.shared_bytes;
      std::vector<CacheLine> shared(divide_up(shared_bytes, sizeof(CacheLine)));
      const size_t batch = divide_up(boxes_, team_size() * kBoxesPerThread);
      for (size_t first = 0; !has_failed_ && (first = next_.fetch_add(batch)) < boxes_;) {
        for (size_t box = first; box < std::min(first + batch, boxes_); ++box) {
          call(box, std::as_writable_bytes(std::span(shared)).first(shared_bytes));
        }
      }
    } catch (const std::exception& error) {
      fail(error.what());
    } catch (...) {
      fail("something that is no std::exception");
    }
    kerntap_task_enter(0);
  }

  void check() const {
    if (has_failed_) {
      throw ComputeError("it threw: " + thrown_);
    }
  }

 private:
  void call(size_t box, std::span<std::byte> shared) const {
    const auto axis = [this](size_t which, size_t place) {
      const size_t first = place * box_[which];
      return IndexRange::Axis(
          first, first + std::min(box_[which], operation_.geometry.threads[which] - first));
    };
    const size_t row = box / counts_[0];
    const IndexRange range{axis(0, box % counts_[0]), axis(1, row % counts_[1]),
                           axis(2, row / counts_[1]), shared};
    static_cast<const CpuFunction&>(*operation_.function).call(range, operation_.arguments.data());
  }

  void fail(const char* what) {
    if (!has_failed_.exchange(true)) {
      thrown_ = what;
    }
  }

  const Operation& operation_;
  const QueueState* queue_ = QueueState::inside();
  std::array<size_t, 3> box_;
  std::array<size_t, 3> counts_{};
  size_t boxes_ = 1;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::string thrown_;
};

}  // namespace

void run_on_team(const Operation& operation) {
  static thread_local HelperThreads helpers;
  Job job(operation);
  if (job.boxes() > 1) {
    helpers.share([&job] {
      const NoNestedTeams no_nested_teams;
      job.take_part();
    });
  } else {
    job.take_part();
  }
  job.check();
}

}  // namespace kerntap::compute
