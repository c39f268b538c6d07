#include "taps/blas/openmp.hpp"

#include <algorithm>
#include <array>

namespace kerntap::blas {
namespace {

/// The longest of GNU's functions has eight arguments.
constexpr int64_t kGnuStackWords = 2;

void run_gnu_region(const Region* region) {
  kerntap_recorder_team_join(region->team);
  reinterpret_cast<void (*)(uint64_t)>(region->integers[0])(region->integers[1]);
}

/// The runtime puts two arguments of its own before the program's words.
void run_llvm_region(uint64_t global_thread, uint64_t team_thread, const Frame* frame) {
  const auto& [location, count_word, function, first, second, third] = frame->region.integers;
  const int64_t count = static_cast<int32_t>(count_word);
  kerntap_recorder_team_join(frame->region.team);
  const std::array words = {global_thread, team_thread, first,
                            second,        third,       count > 3 ? frame->stack[0] : 0};
  kerntap_blas_call(function, words.data(), frame->stack + 1, std::max<int64_t>(count - 4, 0));
}

}  // namespace

// GNU's functions begin with the arguments (function, data), and LLVM's and Intel's with
// (location, count, function), followed by `count` words for the function.
NextStep begin_region(const Slot& slot, Frame& frame) {
  kerntap_team* team = kerntap_recorder_team_begin();
  if (team == nullptr) {
    return {slot.function, NextStep::kJump};
  }
  frame.region = {.team = team, .integers = frame.integers};
  const std::string_view name = slot.variant.routine->name;
  if (name.starts_with("__kmpc")) {
    frame.integers[1] = 1;
    frame.integers[2] = reinterpret_cast<uint64_t>(&run_llvm_region);
    frame.integers[3] = reinterpret_cast<uint64_t>(&frame);
    return {slot.function, 0};
  }
  if (name.ends_with("_reductions")) {
    frame.region.first_word = *reinterpret_cast<const uint64_t*>(frame.integers[1]);
  }
  frame.integers[0] = reinterpret_cast<uint64_t>(&run_gnu_region);
  frame.integers[1] = reinterpret_cast<uint64_t>(&frame.region);
  return {slot.function, kGnuStackWords};
}

void end_region(const Frame& frame) {
  kerntap_recorder_team_end(frame.region.team);
}

}  // namespace kerntap::blas
