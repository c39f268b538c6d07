// Times a routine of BLAS through the tap and past it, in turns within one process.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

namespace bench {

/// The time for which this thread has run, which other programs on the machine do not add to.
inline double thread_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (1e9 * static_cast<double>(time.tv_sec)) + static_cast<double>(time.tv_nsec);
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// The program's first arguments are the library, the routine's offset in its file, and the number
/// of turns. `call(routine, number)` makes one call. It returns the program's exit status.
template <typename Routine, typename Call>
int compare_calls(char** argv, const char* symbol, size_t calls_in_turn, Call call) {
  void* library = dlopen(argv[1], RTLD_NOW);
  link_map* loaded = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  const auto ns_per_call = [&](Routine routine) {
    const double begin_ns = thread_ns();
    for (size_t number = 0; number < calls_in_turn; ++number) {
      call(routine, number);
    }
    return (thread_ns() - begin_ns) / static_cast<double>(calls_in_turn);
  };
  const auto tapped = reinterpret_cast<Routine>(dlsym(library, symbol));
  const auto bare = reinterpret_cast<Routine>(loaded->l_addr + std::strtoul(argv[2], nullptr, 16));
  const size_t turns = std::max(std::strtoul(argv[3], nullptr, 10), 1UL);
  std::vector<double> bare_ns;
  std::vector<double> added_ns;
  std::vector<double> ratios;
  for (size_t turn = 0; turn < turns; ++turn) {
    bare_ns.push_back(ns_per_call(bare));
    const double tapped_ns = ns_per_call(tapped);
    added_ns.push_back(tapped_ns - bare_ns.back());
    ratios.push_back(tapped_ns / bare_ns.back());
  }
  std::printf("{\"bare_ns\": %.1f, \"added_ns\": %.1f, \"ratio\": %.4f}\n", median(bare_ns),
              median(added_ns), median(ratios));
  return 0;
}

}  // namespace bench
