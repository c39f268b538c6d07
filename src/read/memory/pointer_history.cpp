#include "read/memory/pointer_history.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "read/process.hpp"

namespace kerntap::read {
namespace {

/// A kernel that follows a pointer into unmapped memory stops with another error than these.
constexpr auto kFaultsWithoutAddress = std::to_array<std::string_view>(
    {"CUDA_ERROR_ASSERT", "CUDA_ERROR_LAUNCH_TIMEOUT", "CUDA_ERROR_HARDWARE_STACK_ERROR",
     "CUDA_ERROR_ECC_UNCORRECTABLE", "CUDA_ERROR_NVLINK_UNCORRECTABLE",
     "CUDA_ERROR_TENSOR_MEMORY_LEAK"});

/// A device that shares the process's address space overwrites the program's data without a fault,
/// so there a finished launch proves nothing.
bool faults_on_stray_pointers(const Launch& launch) {
  return launch.device == nullptr || !launch.device->has(KERNTAP_TRAIT_ON_HOST);
}

}  // namespace

bool has_run_to_its_end(const Launch& launch) {
  return launch.status == Status::kDone &&
         (launch.duration_ns || !launch.process->catalog().fault());
}

bool has_suspicious_pointer(const Launch& launch) {
  return launch.pointees && std::ranges::any_of(*launch.pointees, &Pointee::suspicious);
}

/// Freed device memory that stays mapped is the dangerous kind: a kernel that uses it spoils other
/// data, and ends in any error or in none. But the driver unmaps a large allocation, and the host's
/// heap can then grow into its addresses. A pointer to the middle of one, in a parameter that never
/// held a buffer, is most likely such a host pointer.
bool PointerHistory::may_be_host_pointer(const Pointee& pointee, ParameterHistory past) {
  constexpr uint64_t kLeastUnmappedBytes = uint64_t{2} << 20;
  return !pointee.buffer || (pointee.freed && pointee.buffer->bytes >= kLeastUnmappedBytes &&
                             pointee.offset != 0 && !past.had_live_buffer);
}

PointerHistory::ParameterHistory PointerHistory::past_of(const Launch& launch,
                                                         const Pointee& pointee) const {
  const auto known = parameters_.find(&launch.kernel());
  return known != parameters_.end() && pointee.argument < known->second.size()
             ? known->second[pointee.argument]
             : ParameterHistory();
}

void PointerHistory::note_finished(const Launch& launch) {
  if (!launch.pointees || launch.pointees->empty() || !faults_on_stray_pointers(launch)) {
    return;
  }
  std::vector<ParameterHistory>& pasts = parameters_[&launch.kernel()];
  pasts.resize(std::max(pasts.size(), launch.pointees->back().argument + 1));
  for (const Pointee& pointee : *launch.pointees) {
    ParameterHistory& past = pasts[pointee.argument];
    past.had_live_buffer = past.had_live_buffer || (pointee.buffer && !pointee.freed);
    past.had_host_pointer = past.had_host_pointer || may_be_host_pointer(pointee, past);
  }
}

void PointerHistory::clear_harmless(Launch& launch) const {
  if (!has_suspicious_pointer(launch)) {
    return;
  }
  const std::optional<Fault>& fault = launch.process->catalog().fault();
  const bool has_other_fault = fault && fault->backend == launch.kernel().backend &&
                               std::ranges::count(kFaultsWithoutAddress, fault->error) > 0;
  // Launches with the same arguments share their pointees, so this one gets a copy.
  auto own = std::make_shared<Pointees>(*launch.pointees);
  for (Pointee& pointee : *own) {
    const ParameterHistory past = past_of(launch, pointee);
    if (may_be_host_pointer(pointee, past) && (past.had_host_pointer || has_other_fault)) {
      pointee.suspicious = false;
    }
  }
  launch.pointees = std::move(own);
}

}  // namespace kerntap::read
