#include "cli/support/ticker.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <string>

#include "cli/support/output.hpp"
#include "read/support/meter.hpp"

namespace kerntap::tool {
namespace {

using TickerClock = std::chrono::steady_clock;

struct Screen {
  std::mutex mutex;
  bool is_ticking = false;
  bool shares_output = false;  ///< Whether standard output is a terminal too.
  bool pipes_output = false;
  TickerClock::time_point quiet_since;
  size_t shown_columns = 0;

  /// Overwrites the line with only a carriage return and spaces, which every terminal understands.
  void show(const std::string& line) {
    if (!line.empty() || shown_columns > 0) {
      std::fprintf(stderr, "\r%-*s\r", static_cast<int>(shown_columns), line.c_str());
      shown_columns = line.size();
    }
  }
};

Screen& screen() {
  static Screen only;
  return only;
}

std::string meter_line(TickerClock::duration elapsed) {
  constexpr uint64_t kBar = 20;
  const char* activity = read::meter.activity;
  std::string line = fmt::format("kerntap: {}", activity != nullptr ? activity : "working");
  if (const uint64_t total = read::meter.total; total > 0) {
    const uint64_t percent = std::min<uint64_t>(100 * read::meter.done / total, 99);
    line += fmt::format(" [{:{}}] {}%", std::string(percent * kBar / 100, '#'), kBar, percent);
  }
  line += fmt::format(", {} s", std::chrono::floor<std::chrono::seconds>(elapsed).count());
  return line.substr(0, terminal_width(stderr) - 1);
}

void tick(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  const TickerClock::time_point start = TickerClock::now();
  std::condition_variable_any stopped;
  std::unique_lock lock(screen().mutex);
  while (!stopped.wait_for(lock, stop, 100ms, [&stop] { return stop.stop_requested(); })) {
    // A background job shows nothing. If the terminal is not this process's controlling one, the
    // call fails, and the process counts as being in the foreground.
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (screen().is_ticking && TickerClock::now() - screen().quiet_since >= 1s &&
        (foreground < 0 || foreground == getpgrp())) {
      screen().show(meter_line(TickerClock::now() - start));
    }
  }
}

}  // namespace

Ticker::Ticker() {
  if (isatty(STDERR_FILENO) == 0) {
    return;
  }
  struct stat output{};
  screen().shares_output = isatty(STDOUT_FILENO) != 0;
  screen().pipes_output =
      fstat(STDOUT_FILENO, &output) == 0 && (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode));
  screen().quiet_since = TickerClock::now();
  screen().is_ticking = true;
  // The new thread blocks all signals, so that the other threads get them.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  thread_ = std::jthread(tick);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Ticker::~Ticker() {
  silence();
}

void Ticker::silence() {
  const std::scoped_lock lock(screen().mutex);
  screen().show("");
  screen().is_ticking = false;
}

std::unique_lock<std::mutex> Ticker::make_room(std::FILE* stream) {
  Screen& now = screen();
  std::unique_lock lock(now.mutex);
  if (now.is_ticking && (stream == stderr || now.shares_output || now.pipes_output)) {
    now.show("");
    now.quiet_since = TickerClock::now();
    // The program that reads the pipe may be a pager, which takes over the screen from here on.
    now.is_ticking = stream == stderr || !now.pipes_output;
  }
  return lock;
}

}  // namespace kerntap::tool
