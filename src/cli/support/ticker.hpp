#pragma once

#include <cstdio>
#include <mutex>
#include <thread>

namespace kerntap::tool {

/// While it lives, a second without output shows the meter on standard error, if that is a
/// terminal. There is one at a time.
class Ticker {
 public:
  Ticker();
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();

  /// For a command that goes on to wait for the program, and is not working.
  static void silence();

  /// Hold the result while writing to the stream. The meter is gone from the screen by then.
  [[nodiscard]] static std::unique_lock<std::mutex> make_room(std::FILE* stream);

 private:
  std::jthread thread_;
};

}  // namespace kerntap::tool
