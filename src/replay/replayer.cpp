#include "replay/replayer.hpp"

#include <fmt/core.h>

#include <map>

#include "replay/comparison.hpp"
#include "replay/npy_files.hpp"

namespace kerntap::replay {
namespace {

/// Without a count from the user, an edit gets enough runs to compare times.
constexpr uint64_t kRunsOfEdit = 10;

/// And a run that differs is followed by others, to see whether the kernel varies by itself.
constexpr uint64_t kRunsOfMismatch = 5;

class Replayer {
 public:
  Replayer(const Job& job, const std::vector<Buffer>& buffers, Device& device, Outcome& outcome,
           Stage& stage)
      : job_(job),
        buffers_(buffers),
        device_(device),
        outcome_(outcome),
        stage_(stage),
        memory_(job, device),
        changed_(outcome.buffers) {}

  void run_all() {
    const Request& request = job_.request;
    const bool is_edited = request.edit.changes_anything();
    uint64_t count = request.runs.value_or(is_edited ? kRunsOfEdit : 1);
    const bool has_baseline = is_edited && count > 1 && job_.capture.has_reference();
    for (uint64_t done = 0; done < count && !outcome_.has_failed(); ++done) {
      run_once(is_edited ? Variant::kEdited : Variant::kCaptured, Stage::kInKernel, outcome_.runs);
      if (has_baseline && !outcome_.has_failed()) {
        run_once(Variant::kCaptured, Stage::kInBaseline, outcome_.baseline);
      }
      if (has_mismatch_ && !request.runs) {
        count = std::max(count, kRunsOfMismatch);
      }
    }
  }

 private:
  /// A kernel that did not end in the program gets as long as it had there.
  [[nodiscard]] int64_t timeout_ns() const {
    const capture::End& end = job_.capture.end;
    return job_.request.timeout_ns.value_or(end.kind == capture::End::Kind::kRunning ? end.waited_ns
                                                                                     : INT64_MAX);
  }

  void run_once(Variant variant, Stage stage, Runs& runs) {
    device_.select(variant);
    memory_.restore();
    stage_ = stage;
    const Run run = device_.run(timeout_ns());
    if (run.is_running || !run.error.empty()) {
      runs.has_timed_out = run.is_running;
      runs.error = run.is_running ? fmt::format("no end after {:.3g} s",
                                                static_cast<double>(timeout_ns()) / 1e9)
                                  : run.error;
      return;
    }
    runs.times_ns.push_back(run.time_ns);
    const capture::Hash whole = memory_.read_back();
    std::map<capture::Hash, bool>& verdicts = verdicts_[stage];
    const auto [verdict, is_new] = verdicts.try_emplace(whole);
    const uint64_t stray_address = device_.take_stray_write();
    if (is_new) {
      verdict->second = judge(stage == Stage::kInKernel);
    }
    stage_ = Stage::kPreparing;
    if (stage == Stage::kInKernel && outcome_.stray_address == 0) {
      outcome_.stray_address = stray_address;
    }
    runs.matching += verdict->second && stray_address == 0 ? 1 : 0;
    runs.varies = verdicts.size() > 1;
  }

  /// Compares results that no earlier run has had. With `is_shown`, they may become the outcome's.
  bool judge(bool is_shown) {
    std::vector<BufferResult> results = changed_;
    const bool has_reference = job_.capture.has_reference();
    const bool matches = has_reference && compare_run(job_, buffers_, memory_, results);
    if (is_shown && !has_mismatch_) {
      has_mismatch_ = has_reference && !matches;
      outcome_.buffers = std::move(results);
      if (!job_.request.npy_folder.empty()) {
        write_replayed_buffers(job_, buffers_, memory_);
      }
    }
    return matches;
  }

  const Job& job_;
  const std::vector<Buffer>& buffers_;
  Device& device_;
  Outcome& outcome_;
  Stage& stage_;
  MemoryState memory_;
  std::vector<BufferResult> changed_;
  /// For the kernel and for its baseline, whether each different result has matched.
  std::map<Stage, std::map<capture::Hash, bool>> verdicts_;
  bool has_mismatch_ = false;
};

}  // namespace

Replayed replay_here(const read::Capture& capture, const Request& request, Stage& stage) {
  Replayed replayed;
  Outcome& outcome = replayed.outcome;
  stage = Stage::kPreparing;
  try {
    const read::BlockFile blocks(capture);
    const Job job{capture, blocks, request};
    const std::vector<Buffer> buffers = buffers_of(capture, request.types);
    outcome.buffers = find_changed_buffers(job, buffers);
    if (!request.npy_folder.empty()) {
      write_captured_buffers(job, buffers);
    }
    replayed.device = capture.is_of_cuda() ? open_cuda(job) : open_opencl(job);
    outcome.device = replayed.device->name();
    Replayer(job, buffers, *replayed.device, outcome, stage).run_all();
  } catch (const std::bad_alloc&) {
    outcome = {.problem = "the host ran out of memory"};
  } catch (const std::exception& error) {
    outcome = {.problem = error.what()};
  }
  return replayed;
}

}  // namespace kerntap::replay
