// What the benchmark programs share. Each times its own launches, and is run in one of two ways:
//
//     PROGRAM [COUNT [BATCH]]   prints one line of JSON about that many launches
//     PROGRAM turns SOCKET      takes turns as a contestant of bench/turns.py
#pragma once

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace bench {

/// It calls `wait` after each batch of launches and at the end. The time includes the waits.
template <typename Launch, typename Wait>
double ns_per_launch(long count, long batch, Launch launch, Wait wait) {
  const auto start = std::chrono::steady_clock::now();
  for (long done = 1; done <= count; ++done) {
    launch();
    if (done % batch == 0 || done == count) {
      wait();
    }
  }
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  return took.count() / static_cast<double>(count);
}

template <typename Launch, typename Wait>
void take_turns(std::string_view path, Launch launch, Wait wait) {
  constexpr long kToWarmUp = 500;
  constexpr long kInTurn = 4000;
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int channel = socket(AF_UNIX, SOCK_STREAM, 0);
  if (channel < 0 ||
      connect(channel, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    std::perror(address.sun_path);
    std::exit(2);
  }
  for (char letter = 0; read(channel, &letter, 1) == 1;) {
    if (letter == '\n') {
      ns_per_launch(kToWarmUp, kToWarmUp, launch, wait);
      dprintf(channel, "%.1f\n", ns_per_launch(kInTurn, kInTurn, launch, wait));
    }
  }
}

template <typename Launch, typename Wait>
void measure(int argc, char** argv, Launch launch, Wait wait) {
  launch();  // The first one compiles or loads the kernel.
  wait();
  if (argc > 2 && std::string_view(argv[1]) == "turns") {
    take_turns(argv[2], launch, wait);
    return;
  }
  const long count = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 100'000;
  const long batch = argc > 2 ? std::strtol(argv[2], nullptr, 10) : count;
  const double took_ns = ns_per_launch(count, batch, launch, wait);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"ns_per_launch\": %.1f, \"peak_bytes\": %ld}\n", took_ns, usage.ru_maxrss * 1024);
}

}  // namespace bench
