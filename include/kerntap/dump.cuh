// Exact dumps from inside a CUDA kernel, for nvcc and NVRTC from C++17 on. docs/dumps.md is the
// manual.
//
//   kerntap::dump_fragment("acc", accumulators);
//   kerntap::dump_shared("tile", tile, rows * columns, {.row_length = columns});
//
// Under `kerntap run` the values go into the trace, and otherwise they are printed. No call has a
// block-wide barrier, so any branch or loop may make one. KERNTAP_DISABLE compiles them away.
//
// A first template argument views the bytes as another type: dump_fragment<__half>("a", registers).
#pragma once

#include "dump/options.cuh"
#include "dump/sources.cuh"
#include "dump/vendor_types.hpp"

#ifndef KERNTAP_DISABLE
#include "dump/record.cuh"
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays, modernize-use-constraints)
namespace kerntap {
// Files that were compiled with and without the dumps can share a program.
#ifdef KERNTAP_DISABLE
inline namespace undumped {

template <typename As = void, typename Values>
__device__ __forceinline__ void dump_fragment(DumpLabel, const Values&, FragmentOptions = {}) {}

template <typename As = void, typename T>
__device__ __forceinline__ void dump_shared(DumpLabel, const volatile T*, DumpSize,
                                            SharedOptions = {}) {}

// NOLINTNEXTLINE(readability-redundant-typename): C++17 needs it.
template <typename Tensor, typename = typename Tensor::layout_type>
__device__ __forceinline__ void dump_shared(DumpLabel, const Tensor&, SharedOptions = {}) {}

}  // namespace undumped
#else
namespace dump_detail {

template <typename Form>
__device__ __forceinline__ kerntap_dump_request request_for(long long count,
                                                            const FragmentOptions& options) {
  static_assert(
      Form::kCount > 0,
      "kerntap cannot dump this type: name what it holds, as in dump_fragment<float>(...), "
      "or specialize kerntap::DumpType");
  return {KERNTAP_DUMP_FRAGMENT,
          Form::kType,
          0,
          count,
          KERNTAP_DUMP_MAX_FRAGMENT,
          options.blocks.first.value,
          options.blocks.count.value,
          options.threads.value,
          options.elements.value,
          options.stride.value,
          KERNTAP_DEFAULT};
}

template <typename Form>
__device__ __forceinline__ kerntap_dump_request request_for(long long count,
                                                            const SharedOptions& options) {
  kerntap_dump_request request =
      request_for<Form>(count, FragmentOptions{options.blocks, options.thread, {}, options.stride});
  request.kind = KERNTAP_DUMP_TILE;
  request.max_count = KERNTAP_DUMP_MAX_TILE;
  request.row_length = options.row_length.value;
  return request;
}

/// At least as many bytes as a block's shared memory has from `start` on.
__device__ inline long long shared_bytes_from(const void* start) {
  unsigned total = 0;
  asm("mov.u32 %0, %%total_smem_size;" : "=r"(total));
#if __CUDA_ARCH__ >= 800
  total += 1024;  // The system's own part comes first.
#endif
  // In a cluster, the block's rank lies above the offset.
  const auto offset = static_cast<unsigned>(__cvta_generic_to_shared(start)) & 0xffffffU;
  return offset < total ? total - offset : total;
}

template <typename As, typename T>
struct FormOf
    : Viewed<As, DumpType<T>::kCount != 0 ? DumpType<T>::kCount * DumpType<T>::kStepBits / 8
                                          : static_cast<long long>(sizeof(T))> {};
template <typename T>
struct FormOf<void, T> : DumpType<T> {};

/// What a pointer to T leads to in the end, if T is a row of an array with several axes.
template <typename T, long long RowLength = 0>
struct Innermost {
  using Element = T;
  static constexpr long long kRowLength = RowLength;
};
template <typename T, decltype(sizeof(0)) N, long long RowLength>
struct Innermost<T[N], RowLength> : Innermost<T, N> {};

}  // namespace dump_detail

inline namespace dumped {

/// Dumps each calling thread's own values: a scalar, a vector such as float4, a C array, a
/// cuda::std::array, a WMMA fragment, a cutlass::Array, or a CuTe tensor in the order of its
/// indices.
template <typename As = void, typename Values>
__device__ __forceinline__ void dump_fragment(DumpLabel label, const Values& values,
                                              FragmentOptions options = {}) {
  using namespace dump_detail;
  constexpr long long kRegisterBytes = 1024;
  if constexpr (!kIsTensor<Values>) {
    using Form = FormOf<As, Values>;
    const kerntap_dump_request request = request_for<Form>(Form::kCount, options);
    if constexpr (sizeof values <= kRegisterBytes) {
      // A copy, so that the original can stay in registers.
      alignas(16) unsigned char copy[sizeof values];
      memcpy(copy, const_cast<const void*>(static_cast<const volatile void*>(&values)),
             sizeof copy);
      dump(label, request, Memory::of<Form>(copy));
    } else {
      dump(label, request, Memory::of<Form>(&values));
    }
  } else if constexpr (constexpr long long kSize = kStaticSize<Values>;
                       kSize > 0 && kSize * sizeof(typename Values::value_type) <= kRegisterBytes) {
    typename Values::value_type copy[kSize];
#pragma unroll
    for (int index = 0; index < kSize; ++index) {
      copy[index] = values(index);
    }
    dump_fragment<As>(label, copy, options);
  } else {
    static_assert(kSame<As, void>,
                  "view a large or dynamic tensor as another type with cute::recast");
    using Source = TensorValues<Values>;
    dump(label, request_for<typename Source::Form>(1LL * values.size() * Source::kParts, options),
         Source{&values, 1, 1});
  }
}

/// Dumps `count` elements that a block shares, and reads no others. 4-bit values are packed. An
/// array of arrays counts in its innermost elements, and has its own rows.
///
/// One thread does it: `options.thread`, by default 0. That one must make the call, and any others
/// may. It needs the barriers of any other read: one after the tile's last write, and one before
/// its next.
template <typename As = void, typename T>
__device__ __forceinline__ void dump_shared(DumpLabel label, const volatile T* tile, DumpSize count,
                                            SharedOptions options = {}) {
  using namespace dump_detail;
  using Form =
      FormOf<void, typename Either<kSame<As, void>, typename Innermost<T>::Element, As>::Type>;
  if (kSame<As, void> && Innermost<T>::kRowLength > 0 &&
      options.row_length.value == KERNTAP_DEFAULT) {
    options.row_length = Innermost<T>::kRowLength * Form::kCount;
  }
  constexpr unsigned kStepBits = KERNTAP_TYPE_BITS(Form::kType);
  const bool is_sane = count.value > 0 && count.value <= KERNTAP_DUMP_MAX_TILE;
  kerntap_dump_request request =
      request_for<Form>(count.value * (is_sane ? Form::kCount : 1), options);
  const auto* start = const_cast<const T*>(tile);
  request.is_null = start == nullptr ? 1 : 0;
  if (start != nullptr && __isShared(start) != 0) {
    request.max_count = shared_bytes_from(start) * 8 / kStepBits;
  }
  dump(label, request, Memory::of<Form>(start, kStepBits));
}

/// The same for a CuTe tensor, by its coordinates and whatever its layout or swizzle: a row for
/// each index of its first mode, and a column for each of its second. Further modes add rows.
// NOLINTNEXTLINE(readability-redundant-typename): C++17 needs it.
template <typename Tensor, typename = typename Tensor::layout_type>
__device__ __forceinline__ void dump_shared(DumpLabel label, const Tensor& tile,
                                            SharedOptions options = {}) {
  using namespace dump_detail;
  using Source = TensorValues<Tensor>;
  const Source source = Source::as_tile(tile);
  if (Tensor::rank >= 2 && options.row_length.value == KERNTAP_DEFAULT) {
    options.row_length = source.columns * Source::kParts;
  }
  dump(label, request_for<typename Source::Form>(1LL * tile.size() * Source::kParts, options),
       source);
}

}  // namespace dumped
#endif
}  // namespace kerntap
// NOLINTEND(modernize-avoid-c-arrays, modernize-use-constraints)
