#include "compute/cpu/helper_threads.hpp"

#include <sched.h>
#include <xmmintrin.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

// These are declared here, because each compiler has an omp.h that the others cannot read.
extern "C" {
int omp_get_max_threads();
int omp_get_thread_limit();
void omp_set_num_threads(int count);
int omp_get_num_places();
int omp_get_place_num_procs(int place);
void omp_get_place_proc_ids(int place, int* ids);
}

namespace kerntap::compute {
namespace {

/// A loop's next kernel usually comes within this time, and to wake a thread takes nearly as long.
constexpr std::chrono::microseconds kSpinTime(100);

/// How long the runtime does without a thread that the system refused, before it asks again.
constexpr std::chrono::seconds kRefusalPause(1);

/// Returns the word's new value.
uint32_t wait_for_change(const std::atomic<uint32_t>& word, uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (word == old && std::chrono::steady_clock::now() < deadline) {
    _mm_pause();
  }
  word.wait(old);
  return word;
}

/// Under OMP_PROC_BIND or OMP_PLACES, OpenMP binds the main thread to the first place. Every helper
/// would inherit that, and they would all share one core.
void spread_over_places() {
  cpu_set_t cores{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(static_cast<size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) {
      CPU_SET(static_cast<size_t>(id), &cores);
    }
  }
  if (CPU_COUNT(&cores) > 0) {
    sched_setaffinity(0, sizeof cores, &cores);
  }
}

}  // namespace

size_t team_size() {
  static const auto size =
      static_cast<size_t>(std::min(omp_get_max_threads(), omp_get_thread_limit()));
  return size;
}

/// Where the work is posted. The helpers are detached and keep it alive, so that a kernel which
/// calls `exit` does not wait for them.
struct HelperThreads::Board {
  void announce() {
    ++round;
    round.notify_all();
  }

  /// A helper counts itself as busy before it looks for work, and the owner takes the work down
  /// before it waits for that count. So no helper can reach work whose owner has moved on.
  void serve() {
    for (uint32_t seen = round; !is_closed; seen = wait_for_change(round, seen)) {
      ++busy;
      if (const std::function<void()>* posted = work) {
        (*posted)();
      }
      if (--busy == 0) {
        busy.notify_one();
      }
    }
  }

  std::atomic<const std::function<void()>*> work = nullptr;
  std::atomic<uint32_t> round = 0;
  std::atomic<uint32_t> busy = 0;
  std::atomic<bool> is_closed = false;
};

HelperThreads::HelperThreads() : board_(std::make_shared<Board>()) {}

HelperThreads::~HelperThreads() {
  board_->is_closed = true;
  board_->announce();
}

void HelperThreads::share(const std::function<void()>& work) {
  if (started_ + 1 < team_size() && std::chrono::steady_clock::now() >= next_attempt_) {
    start_missing();
  }
  board_->work = &work;
  board_->announce();
  work();
  board_->work = nullptr;
  for (uint32_t busy = board_->busy; busy != 0;) {
    busy = wait_for_change(board_->busy, busy);
  }
}

void HelperThreads::start_missing() {
  try {
    for (; started_ + 1 < team_size(); ++started_) {
      std::thread([board = board_] {
        spread_over_places();
        board->serve();
      }).detach();
    }
  } catch (const std::system_error&) {
    next_attempt_ = std::chrono::steady_clock::now() + kRefusalPause;
  }
}

NoNestedTeams::NoNestedTeams() : threads_before_(omp_get_max_threads()) {
  omp_set_num_threads(1);
}

NoNestedTeams::~NoNestedTeams() {
  omp_set_num_threads(threads_before_);
}

}  // namespace kerntap::compute
