#include "cli/support/interruption.hpp"

#include <csignal>
#include <initializer_list>

namespace kerntap::tool {
namespace {

volatile std::sig_atomic_t has_caught_signal = 0;

}  // namespace

void catch_interruptions() {
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int caught) {
      has_caught_signal = 1;
      std::signal(caught, SIG_DFL);
    });
  }
}

bool is_interrupted() {
  return has_caught_signal != 0;
}

}  // namespace kerntap::tool
