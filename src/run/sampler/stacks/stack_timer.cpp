#include "run/sampler/stacks/stack_timer.hpp"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <ctime>

namespace kerntap::sampler {
namespace {

constexpr size_t kControlBytes = 4096;
constexpr size_t kRingBytes = size_t{64} << 10;
constexpr uint32_t kCopiedStackBytes = 16'000;  // The ring holds four copies.
constexpr int kMostTimers = 64;
constexpr int kMostTimersForWorkers = 8;

std::atomic<int> timer_count = 0;

/// How the record of a sample begins, for the fields that the timer asks for. The copy of the stack
/// follows, and then the number of its bytes that are real.
struct TimerRecord {
  perf_event_header header;
  uint64_t time_ns;
  uint64_t abi;
  uint64_t frame_pointer;
  uint64_t stack_pointer;
  uint64_t instruction;
  uint64_t stack_bytes;
};

int open_timer(pid_t tid, bool fires_in_kernel) {
  perf_event_attr timer{};
  timer.size = sizeof timer;
  timer.type = PERF_TYPE_SOFTWARE;
  timer.config = PERF_COUNT_SW_CPU_CLOCK;
  timer.sample_period = 1'000'000;
  timer.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  timer.sample_regs_user =
      (1U << PERF_REG_X86_BP) | (1U << PERF_REG_X86_SP) | (1U << PERF_REG_X86_IP);
  timer.sample_stack_user = kCopiedStackBytes;
  timer.disabled = 1;
  timer.exclude_kernel = fires_in_kernel ? 0 : 1;
  timer.exclude_hv = 1;
  timer.use_clockid = 1;
  timer.clockid = CLOCK_MONOTONIC;
  return static_cast<int>(syscall(SYS_perf_event_open, &timer, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

bool StackTimer::has_room(bool is_main_thread) {
  return timer_count < (is_main_thread ? kMostTimers : kMostTimersForWorkers);
}

StackTimer::StackTimer(pid_t tid) : event_(open_timer(tid, true)) {
  ++timer_count;
  if (event_ < 0 && errno == EACCES) {
    event_ = open_timer(tid, false);  // By default, that is all that a user may do.
  }
  void* memory = event_ >= 0 ? mmap(nullptr, kControlBytes + kRingBytes, PROT_READ | PROT_WRITE,
                                    MAP_SHARED, event_, 0)
                             : MAP_FAILED;
  if (memory == MAP_FAILED) {
    refusal_ = errno;
  } else {
    page_ = static_cast<perf_event_mmap_page*>(memory);
  }
}

StackTimer::~StackTimer() {
  --timer_count;
  if (page_ != nullptr) {
    munmap(page_, kControlBytes + kRingBytes);
  }
  if (event_ >= 0) {
    close(event_);
  }
}

void StackTimer::set_period(int64_t period_ns) {
  // Each change interrupts the thread, so a small one is not worth it.
  if (period_ns <= period_ns_ * 5 / 4 && period_ns_ <= period_ns * 3 / 2) {
    return;
  }
  if (period_ns == 0) {
    ioctl(event_, PERF_EVENT_IOC_DISABLE, 0);
  } else {
    ioctl(event_, PERF_EVENT_IOC_PERIOD, &period_ns);
    if (period_ns_ == 0) {
      ioctl(event_, PERF_EVENT_IOC_ENABLE, 0);
    }
  }
  period_ns_ = period_ns;
}

const StackCopy* StackTimer::take() {
  const uint64_t head = std::atomic_ref(page_->data_head).load(std::memory_order_acquire);
  std::optional<uint64_t> newest;
  perf_event_header header{.size = 1};
  for (uint64_t at = page_->data_tail; at < head && header.size != 0; at += header.size) {
    copy_out(at, &header, sizeof header);
    newest = header.type == PERF_RECORD_SAMPLE ? at : newest;
  }
  TimerRecord record{};
  if (newest) {
    copy_out(*newest, &record, sizeof record);
  }
  const bool is_found =
      newest && record.abi == PERF_SAMPLE_REGS_ABI_64 && record.stack_bytes == kCopiedStackBytes;
  if (is_found) {
    uint64_t real_bytes = 0;
    copy_out(*newest + sizeof record + record.stack_bytes, &real_bytes, sizeof real_bytes);
    copy_.time_ns = static_cast<int64_t>(record.time_ns);
    copy_.registers = {record.instruction, record.stack_pointer, record.frame_pointer};
    copy_.words.resize(std::min(real_bytes, record.stack_bytes) / sizeof(uintptr_t));
    copy_out(*newest + sizeof record, copy_.words.data(), copy_.words.size() * sizeof(uintptr_t));
  }
  std::atomic_ref(page_->data_tail).store(head, std::memory_order_release);
  return is_found ? &copy_ : nullptr;
}

void StackTimer::copy_out(uint64_t position, void* out, size_t bytes) const {
  const char* ring = reinterpret_cast<const char*>(page_) + kControlBytes;
  const size_t first = std::min(bytes, kRingBytes - (position % kRingBytes));
  std::copy_n(ring + (position % kRingBytes), first, static_cast<char*>(out));
  std::copy_n(ring, bytes - first, static_cast<char*>(out) + first);
}

}  // namespace kerntap::sampler
