#include "taps/cuda/calls.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <set>
#include <string_view>

#include "probes/capture/chooser.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/host_calls.hpp"
#include "taps/cuda/streams/unseen.hpp"

namespace kerntap::cuda {
namespace {

/// Whether a function is watched only for its result, because it may be the first to report a
/// fault. Functions that programs call for every launch are left out, since watching them would
/// cost too much.
bool may_tell_of_fault(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"cuArray", "cuEvent", "cuFuncLoad", "cuFuncSet", "cuGraph", "cuIpc", "cuKernelSet", "cuLink",
       "cuMemGetInfo", "cuMemAddress", "cuMemPool", "cuMemPrefetch", "cuMemSet", "cuStreamCreate",
       "cuStreamDestroy", "cuSurf", "cuTex"});
  return starts_with_any(name, kPrefixes);
}

std::vector<CallRow> all_rows() {
  std::vector<CallRow> rows = {
      {.name = "cuProfilerStart", .exit = [](const Call& /*call*/) { kerntap_resume(); }},
      {.name = "cuProfilerStop", .enter = [](const Call& /*call*/) { kerntap_pause(); }}};
  // Reserving room avoids a false -Wstringop-overflow warning that GCC 12 gives for the inserts
  // below. The number is not a limit.
  rows.reserve(256);
  add_launch_calls(rows);
  add_code_calls(rows);
  add_transfer_calls(rows);
  add_context_calls(rows);
  add_stream_calls(rows);
  add_event_calls(rows);
  add_graph_calls(rows);
  add_node_calls(rows);
  if (probes::is_capturing_on()) {
    add_kept_graph_calls(rows);
    add_texture_calls(rows);
  }
  add_memory_calls(rows);
  add_wait_calls(rows);
  add_unseen_calls(rows);
  return rows;
}

/// The name without any suffix for the per-thread default stream.
std::string_view plain_name(std::string_view name) {
  name.remove_suffix(name.ends_with("_ptsz") || name.ends_with("_ptds") ? 5 : 0);
  return name;
}

/// Returns a copy of the name that is never freed.
const char* lasting(std::string_view name) {
  struct Names {
    std::mutex mutex;
    std::set<std::string> all;
  };
  auto& names = taps::immortal<Names>();
  const std::scoped_lock lock(names.mutex);
  return names.all.emplace(name).first->c_str();
}

/// The row has no name if the function need not be watched.
CallRow row_for(std::string_view name, std::span<const CallRow> rows, bool has_per_thread_variant) {
  const auto listed = std::ranges::find_if(rows, [name](const CallRow& row) {
    return row.is_prefix ? name.starts_with(row.name) : name == row.name;
  });
  const std::optional<CallRow> row =
      listed != rows.end() ? *listed : row_for_unknown(name, has_per_thread_variant);
  if (!row && !may_tell_of_fault(name) && host_call_row(name) == nullptr) {
    return {};
  }
  CallRow named = row.value_or(CallRow());
  named.name = lasting(name);
  return named;
}

}  // namespace

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [name](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_fault(CUresult error) {
  constexpr int kContained = 226;  // These two are newer than the headers of CUDA 12.0.
  constexpr int kTensorMemoryLeak = 721;
  constexpr auto kFaults = std::to_array<int>(
      {CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_ASSERT, CUDA_ERROR_LAUNCH_TIMEOUT,
       CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
       CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_INVALID_ADDRESS_SPACE, CUDA_ERROR_INVALID_PC,
       CUDA_ERROR_LAUNCH_FAILED, CUDA_ERROR_ECC_UNCORRECTABLE, CUDA_ERROR_NVLINK_UNCORRECTABLE,
       kContained, kTensorMemoryLeak});
  return std::ranges::count(kFaults, error) > 0 || is_fault_from_outside(error);
}

std::vector<WatchedFunction> choose_functions(std::span<const std::string_view> names) {
  const std::vector<CallRow> rows = all_rows();
  std::set<std::string_view> with_variant;
  for (const std::string_view name : names) {
    if (plain_name(name) != name) {
      with_variant.insert(plain_name(name));
    }
  }
  std::vector<WatchedFunction> functions;
  for (const std::string_view name : names) {
    const std::string_view plain = plain_name(name);
    functions.push_back({.row = row_for(plain, rows, with_variant.contains(plain)),
                         .host_row = host_call_row(plain),
                         .per_thread = plain != name});
  }
  return functions;
}

}  // namespace kerntap::cuda
