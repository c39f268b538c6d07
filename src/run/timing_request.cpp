#include "run/timing_request.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "read/support/this_host.hpp"
#include "run/folder/trace_folder.hpp"

namespace kerntap::tool {
namespace {

using namespace std::chrono_literals;
using Paths = std::vector<std::filesystem::path>;

constexpr auto kLease = 2s;
constexpr auto kRenewalPause = 250ms;

/// The recorder's clock.
int64_t monotonic_ns(std::chrono::nanoseconds from_now = {}) {
  return (std::chrono::steady_clock::now().time_since_epoch() + from_now).count();
}

/// Returns the errno of the last failure, or 0.
int ask_until(const Paths& files, int64_t until_ns) {
  int cause = 0;
  for (const std::filesystem::path& path : files) {
    const int file = open_private(path, O_WRONLY);
    if (file < 0 || !write_whole(file, {reinterpret_cast<const char*>(&until_ns), sizeof until_ns},
                                 offsetof(format::FileHeader, timed_until_ns))) {
      cause = errno;
    }
    close(file);
  }
  return cause;
}

}  // namespace

std::vector<read::Process*> processes_to_time(const read::Trace& trace) {
  std::vector<read::Process*> chosen;
  for (const auto& process : trace.processes()) {
    if (process->alive() && process->is_light() &&
        read::Process::is_file_of(read::this_host_name(), process->path())) {
      chosen.push_back(process.get());
    }
  }
  return chosen;
}

TimingRequest::TimingRequest(const std::vector<read::Process*>& processes) {
  Paths files;
  for (const read::Process* process : processes) {
    if (process->header().timed_until_ns > monotonic_ns()) {
      throw Failure(
          fmt::format("another `kerntap time` is timing process {}; try again when it has ended",
                      process->pid()));
    }
    files.push_back(process->path());
  }
  if (const int cause = ask_until(files, monotonic_ns(kLease)); cause != 0) {
    throw Failure(fmt::format("{}: cannot write to the trace: {}; run this as the job's user",
                              files.front().parent_path().string(), std::strerror(cause)));
  }
  renewer_ = std::jthread([files](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, stop, kRenewalPause, [&stop] { return stop.stop_requested(); })) {
      ask_until(files, monotonic_ns(kLease));
    }
    ask_until(files, 0);
  });
}

}  // namespace kerntap::tool
