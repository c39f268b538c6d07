// How the tap's handlers stand between a program and the next table of OpenCL functions.
//
// A handler takes that table and then the OpenCL function's own parameters. The tap is reached by
// one of two routes: as a layer, or through a driver's own table when the loader ignores layers.
#pragma once

#include <CL/cl_icd.h>

#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace kerntap::opencl {

using Dispatch = cl_icd_dispatch;

/// The table that calls on `handle` go on to. Any driver's will do for a null handle.
const Dispatch& next_table(const void* handle);

template <auto Handler>
struct EntryPoint;

/// Turns a handler into a function with OpenCL's signature.
template <typename Result, typename First, typename... Rest,
          Result (*Handler)(const Dispatch&, First, Rest...)>
struct EntryPoint<Handler> {
  static Result CL_API_CALL call(First first, Rest... rest) {
    return Handler(next_table(first), first, rest...);
  }
};

template <auto Handler>
inline constexpr auto kEntry = &EntryPoint<Handler>::call;

/// The function that a call goes on to. A handler that takes this in place of the table can serve
/// both a core function and the extension functions that have the same parameters.
struct Target {
  const Dispatch& next;
  void* function;
  const char* name;  ///< It is null for a core function, unless add_core was given one.

  /// The arguments must have exactly the types of the function's parameters.
  template <typename Result = cl_int, typename... Parameters>
  Result call(Parameters... arguments) const {  // NOLINT(modernize-use-nodiscard)
    return reinterpret_cast<Result(CL_API_CALL*)(Parameters...)>(function)(arguments...);
  }
};

template <auto Function, auto Handler>
struct CoreEntry;

template <auto Function, typename Result, typename... Parameters,
          Result (*Handler)(const Target&, Parameters...)>
struct CoreEntry<Function, Handler> {
  static inline const char* name = nullptr;

  static Result handle(const Dispatch& next, Parameters... arguments) {
    return Handler({next, reinterpret_cast<void*>(next.*Function), name}, arguments...);
  }
};

/// Puts such a handler into the entry `Function` of the table.
template <auto Function, auto Handler>
void add_core(Dispatch& table, const char* name = nullptr) {
  CoreEntry<Function, Handler>::name = name;
  table.*Function = kEntry<CoreEntry<Function, Handler>::handle>;
}

/// Answers a clGet...Info call with `elements`, by the rules that all of those functions share.
template <typename Element, size_t Extent>
cl_int answer(std::span<Element, Extent> elements, size_t size, void* value, size_t* size_out) {
  if (value != nullptr && size < elements.size_bytes()) {
    return CL_INVALID_VALUE;
  }
  if (value != nullptr && !elements.empty()) {
    std::memcpy(value, elements.data(), elements.size_bytes());
  }
  if (size_out != nullptr) {
    *size_out = elements.size_bytes();
  }
  return CL_SUCCESS;
}

/// The fixed-size answer of a clGet...Info function, or zero if it fails.
template <typename Value, typename Function, typename... Keys>
Value query(Function function, Keys... keys) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression, bugprone-multi-level-implicit-pointer-conversion)
  return function(keys..., sizeof value, &value, nullptr) == CL_SUCCESS ? value : Value{};
}

/// The array that a clGet...Info function gives, or an empty one if it fails.
template <typename Element, typename Function, typename... Keys>
std::vector<Element> query_array(Function function, Keys... keys) {
  size_t bytes = 0;
  if (function == nullptr || function(keys..., 0, nullptr, &bytes) != CL_SUCCESS) {
    return {};
  }
  std::vector<Element> elements(bytes / sizeof(Element));  // NOLINT(bugprone-sizeof-expression)
  if (function(keys..., bytes, static_cast<void*>(elements.data()), nullptr) != CL_SUCCESS) {
    return {};
  }
  return elements;
}

template <typename Function, typename... Keys>
std::string query_text(Function function, Keys... keys) {
  std::vector<char> text = query_array<char>(function, keys...);
  text.push_back('\0');
  return text.data();
}

}  // namespace kerntap::opencl
