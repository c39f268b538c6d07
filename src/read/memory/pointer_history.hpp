// A pointer into no live allocation is not always a bug. Libraries pass host pointers that their
// kernels never follow, as cuBLAS does with alpha and beta, and some systems let a device read
// plain host memory. This file decides which of those pointers deserve the user's attention.
#pragma once

#include <unordered_map>
#include <vector>

#include "read/launch.hpp"

namespace kerntap::read {

/// Remembers what the parameters of a process's kernels have held in launches that ran well.
class PointerHistory {
 public:
  /// Learns from a launch that is known to have finished without a fault.
  void note_finished(const Launch& launch);

  /// Clears `suspicious` on those of the launch's pointers that are unlikely to be a bug.
  void clear_harmless(Launch& launch) const;

 private:
  struct ParameterHistory {
    bool had_live_buffer = false;
    bool had_host_pointer = false;
  };

  static bool may_be_host_pointer(const Pointee& pointee, ParameterHistory past);
  [[nodiscard]] ParameterHistory past_of(const Launch& launch, const Pointee& pointee) const;

  std::unordered_map<const Kernel*, std::vector<ParameterHistory>> parameters_;
};

/// Whether a driver's word that the launch is done can be trusted. After a fault, a driver may call
/// a launch complete that it has thrown away, but it gives no times for it.
bool has_run_to_its_end(const Launch& launch);

bool has_suspicious_pointer(const Launch& launch);

}  // namespace kerntap::read
