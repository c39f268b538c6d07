// The arguments of dump_fragment and dump_shared.
#pragma once

#include "request.h"
#include "types.hpp"

// NOLINTBEGIN(google-explicit-constructor, readability-redundant-member-init,
// modernize-use-constraints)
namespace kerntap {
namespace dump_detail {

/// It has a Type only for integers. As an expression in a constructor's own template head, this
/// test would make nvcc give that line, and not the call's, to the label beside it.
template <typename From, typename = void>
struct Whole {};
template <typename From>
struct Whole<From, decltype(void(static_cast<const From*>(nullptr)[0] % 2))> {
  using Type = void;
};

}  // namespace dump_detail

/// A dump's name, which lasts for the call, and the source line that gave it.
struct DumpLabel {
  __device__ constexpr DumpLabel(const char* name, const char* in_file = __builtin_FILE(),
                                 unsigned at_line = __builtin_LINE())
      : text(name), file(in_file), line(at_line) {}

  const char* text;
  const char* file;
  unsigned line;
};

/// Any integer, signed or not, or a CuTe constant. It may be left out.
struct DumpSize {
  constexpr DumpSize() = default;

  template <typename From, typename = typename dump_detail::Whole<From>::Type>
  __host__ __device__ constexpr DumpSize(const From& number)
      : value(static_cast<long long>(number)) {}

  long long value = KERNTAP_DEFAULT;
};

/// Blocks, numbered with x fastest: `2` for the first two, or `{5, 1}` for block 5 alone.
struct DumpBlocks {
  constexpr DumpBlocks() = default;

  template <typename From, typename = typename dump_detail::Whole<From>::Type>
  __host__ __device__ constexpr DumpBlocks(const From& number) : count(number) {}
  __host__ __device__ constexpr DumpBlocks(DumpSize from, DumpSize number)
      : first(from), count(number) {}

  DumpSize first{};
  DumpSize count{};
};

/// What is left out means all.
struct FragmentOptions {
  DumpBlocks blocks{};
  DumpSize threads{};   ///< The first so many of each block.
  DumpSize elements{};  ///< The first so many of each thread.
  DumpSize stride{};    ///< Of those elements, every so many.
};

struct SharedOptions {
  DumpBlocks blocks{};
  DumpSize thread{};      ///< The one thread of each block that dumps; 0 by default.
  DumpSize stride{};      ///< Every so many elements.
  DumpSize row_length{};  ///< In elements; by default, as many as fill 128 bytes.
};

}  // namespace kerntap
// NOLINTEND(google-explicit-constructor, readability-redundant-member-init,
// modernize-use-constraints)
