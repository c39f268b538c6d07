// Where a CUDA dump's values come from. A source gives the bits of the element of an index.
#pragma once

#include "types.hpp"

namespace kerntap::dump_detail {

struct Bits {
  unsigned long long low;
  unsigned long long high;
};

/// Values in any memory.
struct Memory {
  const volatile void* start;
  unsigned step_bits;
  unsigned value_bits;

  template <typename Form>
  __device__ static Memory of(const volatile void* start, unsigned step_bits = Form::kStepBits) {
    return {start, step_bits, KERNTAP_TYPE_BITS(Form::kType)};
  }

  __device__ Bits operator()(unsigned index) const {
    const unsigned long long offset = static_cast<unsigned long long>(index) * step_bits;
    const auto* bytes = static_cast<const volatile unsigned char*>(start) + (offset / 8);
    if (value_bits == 4) {
      return {(*bytes >> (offset % 8)) & 15U, 0};
    }
    const bool in_words =
        ((reinterpret_cast<unsigned long long>(bytes) | (value_bits / 8)) & 3) == 0;
    Bits bits{0, 0};
    for (unsigned done = 0; done < value_bits; done += in_words ? 32 : 8) {
      const volatile unsigned char* next = bytes + (done / 8);
      const unsigned long long part =
          in_words ? *reinterpret_cast<const volatile unsigned*>(next) : *next;
      (done < 64 ? bits.low : bits.high) |= part << (done % 64);
    }
    return bits;
  }
};

template <typename T, typename = void>
inline constexpr bool kIsTensor = false;
template <typename T>
inline constexpr bool kIsTensor<T, Given<void, typename T::engine_type, typename T::layout_type>> =
    true;

/// A CuTe tensor's size if that is known when it is compiled, and otherwise 0.
template <typename Tensor, typename = void>
inline constexpr long long kStaticSize = 0;
template <typename Tensor>
inline constexpr long long kStaticSize<
    Tensor, Given<void, decltype(decltype(static_cast<const Tensor*>(nullptr)->size())::value)>> =
    decltype(static_cast<const Tensor*>(nullptr)->size())::value;

/// Lets C++17 parse `size<0>(tensor)`, which then finds CuTe's.
template <int>
__device__ void size();

/// A CuTe tensor's values, matrix by matrix and row by row. With one row, that is CuTe's own order.
template <typename Tensor>
struct TensorValues {
  using Form = DumpType<typename Tensor::value_type>;
  static constexpr auto kParts = static_cast<unsigned>(Form::kCount);

  const Tensor* tensor;
  unsigned rows;
  unsigned columns;

  __device__ static TensorValues as_tile(const Tensor& tensor) {
    if constexpr (Tensor::rank >= 2) {
      return {&tensor, static_cast<unsigned>(size<0>(tensor)),
              static_cast<unsigned>(size<1>(tensor))};
    } else {
      return {&tensor, 1, 1};
    }
  }

  __device__ Bits operator()(unsigned index) const {
    const unsigned item = index / kParts;
    const unsigned within = item % (rows * columns);
    const unsigned place = item - within + (within / columns) + (within % columns * rows);
    const typename Tensor::value_type value = (*tensor)(static_cast<int>(place));
    return Memory::of<Form>(&value)(index % kParts);
  }
};

}  // namespace kerntap::dump_detail
