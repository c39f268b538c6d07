// The progress line of a command that takes a while.
#pragma once

#include <cstdio>
#include <mutex>
#include <thread>

namespace kerntap::tool {

/// While a Ticker exists, a progress line appears on standard error after a second without output,
/// if standard error is a terminal. Only one Ticker may exist at a time.
class Ticker {
 public:
  Ticker();
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();

  /// Stops the progress line, for a command that from now on only waits for the traced program.
  static void silence();

  /// Erases the progress line. Hold the lock while you write to the stream, so that it stays away.
  [[nodiscard]] static std::unique_lock<std::mutex> make_room(std::FILE* stream);

 private:
  std::jthread thread_;
};

}  // namespace kerntap::tool
