// What a C++ type holds, for a dump. It includes no standard header, so that NVRTC can compile it,
// and knows other libraries' containers by their form.
#pragma once

#include "wire.h"

// NOLINTBEGIN(modernize-use-constraints, modernize-type-traits, modernize-avoid-c-arrays)
// NOLINTBEGIN(readability-redundant-typename): C++17 needs them.
namespace kerntap {

/// `Count` values of one type, `StepBits` apart, from the start of an object on.
template <kerntap_type Type, long long Count = 1, unsigned StepBits = 8 * KERNTAP_TYPE_BYTES(Type)>
struct DumpAs {
  static constexpr kerntap_type kType = Type;
  static constexpr long long kCount = Count;
  static constexpr unsigned kStepBits = StepBits;
};

/// Derives from the DumpAs of `T`. Specialize it for a type of your own.
template <typename T>
struct DumpType;

/// For viewing other bytes as these types: `dump_fragment<kerntap::Half>("a", registers)`.
using Int4 = DumpAs<KERNTAP_TYPE_INT4>;
using UInt4 = DumpAs<KERNTAP_TYPE_UINT4>;
using Float4E2M1 = DumpAs<KERNTAP_TYPE_FLOAT4_E2M1>;
using Float8E4M3 = DumpAs<KERNTAP_TYPE_FLOAT8_E4M3>;
using Float8E5M2 = DumpAs<KERNTAP_TYPE_FLOAT8_E5M2>;
using Half = DumpAs<KERNTAP_TYPE_FLOAT16>;
using BFloat16 = DumpAs<KERNTAP_TYPE_BFLOAT16>;
using TFloat32 = DumpAs<KERNTAP_TYPE_TFLOAT32>;
using Complex64 = DumpAs<KERNTAP_TYPE_COMPLEX64>;
using Complex128 = DumpAs<KERNTAP_TYPE_COMPLEX128>;

namespace dump_detail {

template <typename A, typename B>
inline constexpr bool kSame = false;
template <typename A>
inline constexpr bool kSame<A, A> = true;

template <bool Condition, typename T>
struct If {};
template <typename T>
struct If<true, T> {
  using Then = T;
};

template <bool First, typename A, typename B>
struct Either {
  using Type = A;
};
template <typename A, typename B>
struct Either<false, A, B> {
  using Type = B;
};

template <typename T, typename...>
struct First {
  using Type = T;
};

/// `T` if the other types are well formed.
template <typename T, typename... Others>
using Given = typename First<T, Others...>::Type;

using Unknown = DumpAs<KERNTAP_TYPE_UINT8, 0>;

/// `Bytes` of memory, seen as packed values of the type that `T` holds.
template <typename T, long long Bytes, kerntap_type Type = DumpType<T>::kType>
using Viewed = DumpAs<Type, (DumpType<T>::kCount > 0 ? Bytes * 8 / KERNTAP_TYPE_BITS(Type) : 0),
                      KERNTAP_TYPE_BITS(Type)>;

/// If `N` objects have less than a byte each, they are packed.
template <typename T, long long N, long long Bytes>
inline constexpr unsigned kBitsOfEach = Bytes < N ? 4 : 8 * sizeof(T);

/// `N` objects of type `T` in `Bytes`.
template <typename T, long long N, long long Bytes, typename One = DumpType<T>>
using Repeated =
    DumpAs<One::kType,
           (One::kCount == 1 || One::kCount * One::kStepBits == 8 * sizeof(T) ? N * One::kCount
                                                                              : 0),
           (One::kCount != 1 ? One::kStepBits : kBitsOfEach<T, N, Bytes>)>;

template <decltype(sizeof(0)) Bytes>
inline constexpr int kWidth = 1 + kWidth<Bytes / 2>;
template <>
inline constexpr int kWidth<0> = 0;

template <typename T>
using Integer = DumpAs<static_cast<kerntap_type>(
    (static_cast<T>(-1) < static_cast<T>(1) ? KERNTAP_TYPE_INT4 : KERNTAP_TYPE_UINT4) +
    kWidth<sizeof(T)>)>;

// Each overload knows one form. None is ever called.
KERNTAP_DUMP_INLINE Unknown form_of(...) {  // NOLINT(modernize-avoid-variadic-functions)
  return {};
}

template <typename T, typename = typename If<!__is_class(T) && !__is_enum(T), T>::Then>
KERNTAP_DUMP_INLINE Given<Integer<T>, decltype(T() % T(1))> form_of(const T*);

template <typename T, typename = typename If<__is_enum(T), T>::Then, typename = void>
KERNTAP_DUMP_INLINE Integer<__underlying_type(T)> form_of(const T*);

/// std::array and its kin, but no span.
template <template <typename, decltype(sizeof(0))> class Array, typename T, decltype(sizeof(0)) N>
KERNTAP_DUMP_INLINE auto form_of(const Array<T, N>*)
    -> Given<Repeated<T, N, sizeof(Array<T, N>)>, decltype(&Array<T, N>::fill)>;

/// cutlass::Array.
template <template <typename, int, bool> class Array, typename T, int N, bool Wide>
KERNTAP_DUMP_INLINE auto form_of(const Array<T, N, Wide>*)
    -> Given<Repeated<T, N, sizeof(Array<T, N, Wide>)>, decltype(&Array<T, N, Wide>::fill)>;

/// cutlass::AlignedArray, whose base Clang does not try for the one above.
template <template <typename, int, int> class Array, typename T, int N, int Alignment>
KERNTAP_DUMP_INLINE auto form_of(const Array<T, N, Alignment>*)
    -> Given<Repeated<T, N, sizeof(typename Array<T, N, Alignment>::Array)>,
             decltype(&Array<T, N, Alignment>::fill)>;

/// A complex number. One of narrower parts is seen as those two.
template <typename T>
struct ComplexOf : DumpAs<DumpType<T>::kType, 2 * DumpType<T>::kCount> {};
template <>
struct ComplexOf<float> : DumpAs<KERNTAP_TYPE_COMPLEX64> {};
template <>
struct ComplexOf<double> : DumpAs<KERNTAP_TYPE_COMPLEX128> {};

template <template <typename> class Complex, typename T>
KERNTAP_DUMP_INLINE auto form_of(const Complex<T>* number)
    -> Given<ComplexOf<T>, decltype(number->imag())>;

/// A WMMA fragment.
template <template <typename, int, int, int, typename, typename> class Fragment, typename Use,
          int M, int N, int K, typename T, typename Layout>
KERNTAP_DUMP_INLINE auto form_of(const Fragment<Use, M, N, K, T, Layout>* fragment)
    -> Viewed<T, sizeof(fragment->x)>;

template <typename T, typename Part, typename = void>
inline constexpr int kParts = 2;
template <typename T, typename Part>
inline constexpr int kParts<T, Part, typename If<kSame<decltype(T::z), Part>, void>::Then> =
    sizeof(T) == 3 * sizeof(Part) ? 3 : 0;

template <typename T, typename Part, typename = void>
inline constexpr int kLanes = kParts<T, Part>;
template <typename T, typename Part>
inline constexpr int kLanes<T, Part, typename If<kSame<decltype(T::w), Part>, void>::Then> = 4;

/// float4, __half2 and their kin.
template <typename T, typename Part = decltype(T::x), int N = kLanes<T, Part>>
KERNTAP_DUMP_INLINE typename If<kSame<decltype(T::y), Part> && sizeof(T) == N * sizeof(Part),
                                Repeated<Part, N, sizeof(T)>>::Then
form_of(const T*);

}  // namespace dump_detail

template <typename T>
struct DumpType : decltype(dump_detail::form_of(static_cast<const T*>(nullptr))){};

template <typename T>
struct DumpType<const T> : DumpType<T> {};
template <typename T>
struct DumpType<volatile T> : DumpType<T> {};
template <typename T>
struct DumpType<const volatile T> : DumpType<T> {};
template <typename T>
struct DumpType<T*> : dump_detail::Integer<decltype(sizeof(0))> {};
template <typename T, decltype(sizeof(0)) N>
struct DumpType<T[N]> : dump_detail::Repeated<T, N, sizeof(T[N])> {};
template <typename T, decltype(sizeof(0)) N>
struct DumpType<const T[N]> : DumpType<T[N]> {};
template <typename T, decltype(sizeof(0)) N>
struct DumpType<volatile T[N]> : DumpType<T[N]> {};
template <kerntap_type Type, long long Count, unsigned StepBits>
struct DumpType<DumpAs<Type, Count, StepBits>> : DumpAs<Type, Count, StepBits> {};

template <>
struct DumpType<bool> : DumpAs<KERNTAP_TYPE_BOOL> {};
template <>
struct DumpType<float> : DumpAs<KERNTAP_TYPE_FLOAT32> {};
template <>
struct DumpType<double> : DumpAs<KERNTAP_TYPE_FLOAT64> {};
#if defined(__FLT16_MANT_DIG__) && !defined(__CUDACC__)
template <>
struct DumpType<_Float16> : Half {};
#endif

}  // namespace kerntap
// NOLINTEND(readability-redundant-typename)
// NOLINTEND(modernize-use-constraints, modernize-type-traits, modernize-avoid-c-arrays)
