// Records a program on a made-up GPU, whose times are exact. The host issues launches at a fixed
// rate, and each stream runs them in order. So the same program with a problem fixed gives the true
// answer to what that fix saves.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "record/recorder.h"

namespace kerntap::test {

inline constexpr int64_t kUs = 1000;
inline constexpr int64_t kMs = 1'000'000;

class SimulatedGpu {
 public:
  static constexpr int64_t kLatencyNs = 6 * kUs;

  /// The host of an untraced program is faster, as a real one is.
  explicit SimulatedGpu(bool is_traced = true) : issue_ns_((is_traced ? 10 : 8) * kUs) {
    const kerntap_device device{
        .backend = KERNTAP_BACKEND_CUDA, .clock = kerntap_recorder_new_clock(), .name = "gpu"};
    kerntap_recorder_clock_pair(device.clock, host_ns_, host_ns_, 1);
    device_ = kerntap_recorder_device(&device);
  }

  /// Later launches and calls come from this line of train.py.
  void at(uint32_t line) {
    const kerntap_source_line frame{.function = "main", .file = "train.py", .line = line};
    const kerntap_fact stack{KERNTAP_FACT_STACK, kerntap_recorder_stack(&frame, 1)};
    context_ = kerntap_recorder_context(&stack, 1);
  }

  /// Later launches go to this stream. With `after_last`, the next one waits for the latest so far.
  void use_stream(uint64_t stream, bool after_last = false) {
    stream_ = stream;
    deps_.assign(after_last ? 1 : 0, last_id_);
  }

  /// Each buffer's number becomes a pointer argument.
  void launch(const std::string& name, int64_t duration_ns, std::vector<uint64_t> buffers = {},
              std::vector<kerntap_fact> facts = {}, kerntap_kind kind = KERNTAP_KIND_KERNEL) {
    facts.insert(facts.end(), {{KERNTAP_FACT_DEVICE, device_}, {KERNTAP_FACT_STREAM, stream_}});
    std::vector<kerntap_arg> args;
    for (uint64_t& buffer : buffers) {
      buffer = (uint64_t{0x7f} << 40) + (buffer << 12);
      args.push_back({KERNTAP_ARG_POINTER, sizeof buffer, &buffer});
    }
    const kerntap_launch record{define(name, kind), host_ns_,     facts.data(),
                                facts.size(),       args.data(),  args.size(),
                                deps_.data(),       deps_.size(), context_};
    int64_t& free_ns = free_ns_[stream_];
    const int64_t start_ns = std::max(
        {free_ns + kUs, host_ns_ + kLatencyNs, deps_.empty() ? 0 : last_end_ns_ + (100 * kUs)});
    last_id_ = kerntap_recorder_launch(&record);
    last_end_ns_ = free_ns = start_ns + duration_ns;
    const kerntap_outcome outcome{.launch = last_id_, .start_ns = start_ns, .end_ns = free_ns};
    if (!has_stopped_) {
      kerntap_recorder_outcome(&outcome);
    }
    host_ns_ += issue_ns_;
    deps_.clear();
  }

  void upload() {
    launch("upload", 5 * kUs, {}, {{KERNTAP_FACT_DIRECTION, KERNTAP_DIRECTION_HOST_TO_DEVICE}},
           KERNTAP_KIND_COPY);
  }

  void call(const std::string& name, kerntap_kind kind, int64_t duration_ns) {
    const kerntap_launch span{
        .kernel = define(name, kind), .host_ns = host_ns_, .context = context_};
    kerntap_recorder_span(&span, host_ns_ += duration_ns, nullptr);
  }

  void synchronize() {
    call("cuStreamSynchronize", KERNTAP_KIND_WAIT,
         std::max<int64_t>(free_ns_[stream_] - host_ns_, 0) + (2 * kUs));
  }

  /// Later launches are issued, but never end.
  void stop() { has_stopped_ = true; }

  /// The host does something that is not recorded.
  void pass(int64_t duration_ns) { host_ns_ += duration_ns; }

 private:
  uint32_t define(const std::string& name, kerntap_kind kind) {
    const auto [known, is_new] = kernels_.try_emplace(name);
    if (is_new) {
      const kerntap_kernel kernel{
          .backend = KERNTAP_BACKEND_CUDA, .kind = kind, .symbol = name.c_str()};
      known->second = kerntap_recorder_kernel(&kernel);
    }
    return known->second;
  }

  int64_t issue_ns_;
  /// It starts late enough to lie after the beginning of the trace.
  int64_t host_ns_ = kerntap_recorder_now_ns() + (10 * kMs);
  uint32_t device_ = 0;
  uint32_t context_ = 0;
  uint64_t stream_ = 1;
  uint64_t last_id_ = 0;
  int64_t last_end_ns_ = 0;
  std::vector<uint64_t> deps_;
  std::map<uint64_t, int64_t> free_ns_;
  std::map<std::string, uint32_t> kernels_;
  bool has_stopped_ = false;
};

}  // namespace kerntap::test
