// Covers the functions that clGetExtensionFunctionAddress and its ForPlatform form hand out.
//
// They are in no dispatch table, so the tap gives the program a stub in place of each. The stub
// stands for one function of one driver, and calls the handler of the row that fits the function's
// name. The rows for prefixes such as "clEnqueue" make functions that the tap has never heard of
// safe: their handlers need not know the parameters, and can still pass them all on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

/// A call's arguments, as stubs.S lays them out.
struct SavedArguments {
  std::array<uintptr_t, 6> integers;
  std::array<double, 8> reals;
  const uintptr_t* stack;
};

/// A call of an extension function, whose signature need not be known.
struct ExtensionCall {
  const Target& target;
  const SavedArguments& saved;

  /// The argument at `index`, which must be an integer or a pointer, as must those before it.
  template <typename Value>
  [[nodiscard]] Value argument(size_t index) const {
    if constexpr (std::is_pointer_v<Value>) {
      return reinterpret_cast<Value>(word(index));
    } else {
      return static_cast<Value>(word(index));
    }
  }

  /// Calls the driver's function with the program's arguments, and returns its result.
  [[nodiscard]] uintptr_t forward() const;

  [[nodiscard]] uintptr_t word(size_t index) const;
};

using ExtensionHandler = uintptr_t (*)(const ExtensionCall&);

template <auto Handler>
struct TypedExtension;

/// Unpacks a call for a handler that takes a Target and then the function's own parameters.
template <typename Result, typename... Parameters, Result (*Handler)(const Target&, Parameters...)>
struct TypedExtension<Handler> {
  static uintptr_t handle(const ExtensionCall& call) {
    const auto unpack = [&call]<size_t... Index>(std::index_sequence<Index...>) {
      return Handler(call.target, call.argument<Parameters>(Index)...);
    };
    constexpr std::index_sequence_for<Parameters...> kIndices;
    if constexpr (std::is_void_v<Result>) {
      unpack(kIndices);
      return 0;
    } else if constexpr (std::is_pointer_v<Result>) {
      return reinterpret_cast<uintptr_t>(unpack(kIndices));
    } else {
      return static_cast<uintptr_t>(unpack(kIndices));
    }
  }
};

template <auto Handler>
inline constexpr ExtensionHandler kTyped = &TypedExtension<Handler>::handle;

/// A row fits the function `name` or, if that is a prefix, all whose names begin with it. Of the
/// rows that fit, the longest is used. Without a handler, the program gets the driver's function.
struct ExtensionRow {
  std::string_view name;
  ExtensionHandler handler = nullptr;
  bool is_prefix = false;
};

inline ExtensionRow names_from(std::string_view prefix, ExtensionHandler handler) {
  return {.name = prefix, .handler = handler, .is_prefix = true};
}

/// All that the tap puts between a program and its drivers.
struct Handlers {
  Dispatch table{};  ///< The entries of the functions that the tap leaves alone are null.
  std::vector<ExtensionRow> extensions;

  void add(std::initializer_list<ExtensionRow> rows) { extensions.insert(extensions.end(), rows); }
};

const Handlers& tap_handlers();

// Each adds the handlers of one file.
void add_queue_handlers(Handlers& handlers);
void add_event_handlers(Handlers& handlers);
void add_kernel_handlers(Handlers& handlers);
void add_launch_handlers(Handlers& handlers);
void add_transfer_handlers(Handlers& handlers);
void add_memory_handlers(Handlers& handlers);
void add_sampler_handlers(Handlers& handlers);
void add_program_handlers(Handlers& handlers);
void add_build_handlers(Handlers& handlers);
void add_twin_handlers(Handlers& handlers);
void add_command_buffer_handlers(Handlers& handlers);
void add_mutable_command_handlers(Handlers& handlers);
void add_unseen_handlers(Handlers& handlers);
void add_lookup_handlers(Handlers& handlers);

/// Returns an address whose calls go to `handler`, with `function` as their target.
void* stub_for(const Dispatch& next, const char* name, void* function, ExtensionHandler handler);

/// Takes what a driver gave for `name`, which may be null, and returns what the program is to get.
void* cover_extension(const Dispatch& next, const char* name, void* function) noexcept;

}  // namespace kerntap::opencl
