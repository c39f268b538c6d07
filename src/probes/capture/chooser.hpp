// Decides which launches are captured.
//
// Capturing does not go through probes/hooks.hpp, because those hooks would cost every launch some
// time. Instead a tap asks once for each kernel's Candidate. Most kernels have none, and their
// launches pay one branch.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/captures/choice.hpp"

namespace kerntap::probes {

/// What the user asked for. It has no choices if nothing is to be captured.
const capture::Orders& capture_orders();

inline bool is_capturing_on() {
  return !capture_orders().choices.empty();
}

/// Whether any choice admits a kernel with this symbol.
bool may_be_chosen(const std::string& symbol);

/// A kernel of which some launches may be chosen. It is never destroyed.
class Candidate {
 public:
  /// Null if no choice admits the kernel. `kernel` is its id from the recorder.
  static Candidate* of(kerntap_backend backend, uint32_t kernel, const std::string& symbol);

  /// It becomes false once no more of the kernel's launches can be chosen.
  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_relaxed); }

  /// Counts a launch that has just been written. If it is chosen, this returns the beginning of its
  /// capture. A `context` of 0 stands for that of the calling thread's last launch.
  std::optional<capture::Start> count(uint64_t launch, uint32_t context = 0);

 private:
  /// A choice that admits the kernel. It has a copy of what a launch needs of that choice, which
  /// saves the launch some misses in the caches.
  struct Interest {
    size_t choice;
    uint64_t first;
    uint64_t last;
    bool depends_on_stack;
    std::atomic<uint64_t>* launches;  ///< The count so far, which other kernels may share.
  };

  [[nodiscard, gnu::cold, gnu::noinline]] capture::Start start_of(
      uint64_t launch, std::vector<uint64_t> choices) const;

  std::atomic<bool> is_open_ = true;
  std::vector<Interest> interests_;
  kerntap_backend backend_ = KERNTAP_BACKEND_CUDA;
  uint32_t kernel_ = 0;
  std::string symbol_;
};

inline bool is_open(const Candidate* candidate) {
  return __builtin_expect(static_cast<long>(candidate != nullptr), 0) != 0 && candidate->is_open();
}

}  // namespace kerntap::probes
