// The driver calls that the tap watches. The runtime, and every library, goes through them.
//
// Each watched function has a row, whose handlers turn its calls into records. They do not know how
// a call was caught; catching/caught_call.hpp explains that.
#pragma once

#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "taps/cuda/api.hpp"

namespace kerntap::cuda {

/// A driver call, on its way in or out.
struct Call {
  /// The parameters, as in CUPTI's struct for the function.
  const void* given;
  /// The function's name, without any suffix for the per-thread default stream.
  const char* name;
  /// Whether it had that suffix, which makes stream 0 the thread's own.
  bool per_thread;
  /// Whether the call returns a fault that no other call had reported when it began. Its work may
  /// then have reached the device, and CUPTI may still deliver records for it.
  bool met_fault;
  /// The first handler may set it. An entry point then reports success without calling the driver.
  mutable bool is_withheld;
  CUresult result;  ///< It is known only on the way out.
  /// The id that CUPTI's records of the call will have, or 0 if there will be none.
  uint32_t correlation;
  mutable uint64_t carried;  ///< What a row's first handler leaves for its others. It starts as 0.

  /// The variants with and without the suffix lay their parameters out alike.
  template <typename Parameters>
  [[nodiscard]] const Parameters& parameters() const {
    return *static_cast<const Parameters*>(given);
  }
};

/// Turns a call's arguments, of which each has a word, into CUPTI's struct.
using Packer = void (*)(const uint64_t* words, void* packed);

/// The Packer for a function with the type `Function`. The words are already laid out as the struct
/// is, unless two parameters in a row are narrower than a word.
template <typename Parameters, typename Function>
constexpr Packer kPacker = nullptr;

template <typename Parameters, typename... Types>
constexpr Packer kPacker<Parameters, CUresult(Types...)> = [](const uint64_t* words, void* packed) {
  [=]<size_t... Index>(std::index_sequence<Index...>) {
    // NOLINTNEXTLINE(modernize-avoid-c-style-cast): no other cast serves both kinds.
    new (packed) Parameters{(Types)words[Index]...};  // Each is an integer or a pointer.
  }(std::index_sequence_for<Types...>());
};

/// What the tap does around one driver function. Calls are matched by name, so one build serves
/// every version of the driver.
struct CallRow {
  const char* name;
  void (*enter)(const Call&) = nullptr;
  void (*exit)(const Call&) = nullptr;
  /// It runs between those two while launches are being timed, once `correlation` is known.
  void (*expect_records)(const Call&) = nullptr;
  Packer pack = nullptr;
  /// Whether the row serves every function whose name begins with its own.
  bool is_prefix = false;
};

/// The row for a function that matters only when it succeeds.
template <void (*Record)(const Call&)>
CallRow on_success(const char* name, bool is_prefix = false) {
  const auto exit = [](const Call& call) {
    if (call.result == CUDA_SUCCESS) {
      Record(call);
    }
  };
  return {.name = name, .exit = exit, .is_prefix = is_prefix};
}

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes);

// Each of these adds the rows for the driver functions that one file handles.
void add_launch_calls(std::vector<CallRow>& rows);
void add_code_calls(std::vector<CallRow>& rows);
void add_transfer_calls(std::vector<CallRow>& rows);
void add_context_calls(std::vector<CallRow>& rows);
void add_stream_calls(std::vector<CallRow>& rows);
void add_event_calls(std::vector<CallRow>& rows);
void add_graph_calls(std::vector<CallRow>& rows);
void add_node_calls(std::vector<CallRow>& rows);
void add_kept_graph_calls(std::vector<CallRow>& rows);
void add_texture_calls(std::vector<CallRow>& rows);
void add_memory_calls(std::vector<CallRow>& rows);
void add_wait_calls(std::vector<CallRow>& rows);
void add_unseen_calls(std::vector<CallRow>& rows);

struct HostCallRow;

struct WatchedFunction {
  CallRow row{};  ///< Its name is null if the function need not be watched.
  const HostCallRow* host_row = nullptr;
  bool per_thread = false;
};

/// Takes the exported names of all the driver's functions, and returns an entry for each.
std::vector<WatchedFunction> choose_functions(std::span<const std::string_view> names);

/// Records a call that has returned CUDA_ERROR_OUT_OF_MEMORY. It need not be an allocation, since a
/// context, a module and a kernel's local memory take memory too.
void note_refusal(const Call& call);

/// Whether an error is fatal, as a kernel's fault is: its context runs nothing afterwards.
bool is_fault(CUresult error);

/// These end the context as a fault does, but the cause lies with the MPS server or another device.
inline bool is_fault_from_outside(CUresult error) {
  return error == CUDA_ERROR_MPS_CLIENT_TERMINATED || error == CUDA_ERROR_EXTERNAL_DEVICE;
}

}  // namespace kerntap::cuda
