// A CUDA dump without kerntap: lines of up to eight values, with the digits that make them exact.
#pragma once

#ifndef __CUDACC_RTC__
#include <cstdio>
#endif

#include "options.cuh"
#include "sources.cuh"

// NOLINTBEGIN(modernize-avoid-c-arrays, bugprone-macro-parentheses)
namespace kerntap::dump_detail {

constexpr unsigned kValuesInLine = 8;

__device__ inline const char* name_of(const DumpLabel& label) {
  return label.text != nullptr ? label.text : "(null)";
}

/// The bits of the double that equals a float. A cast would flush it to zero under -ftz.
__device__ inline unsigned long long as_double(unsigned float_bits) {
  unsigned long long wide = 0;
  asm("{ .reg .f32 narrow; mov.b32 narrow, %1; cvt.f64.f32 %0, narrow; }"
      : "=l"(wide)
      : "r"(float_bits));
  return wide;
}

enum Notation { kSigned, kUnsigned, kFloat, kDouble, kFloatPair, kDoublePair, kLongHex };

/// Makes `bits` the one or two words that printf takes for its value.
__device__ inline Notation to_words(unsigned type, Bits& bits) {
  const unsigned width = KERNTAP_TYPE_BITS(type);
  if (type == KERNTAP_TYPE_COMPLEX64) {
    bits = {as_double(static_cast<unsigned>(bits.low)),
            as_double(static_cast<unsigned>(bits.low >> 32))};
    return kFloatPair;
  }
  if (type == KERNTAP_TYPE_FLOAT64 || type == KERNTAP_TYPE_COMPLEX128) {
    return width == 64 ? kDouble : kDoublePair;
  }
  if (!KERNTAP_TYPE_IS_INTEGER(type)) {
    bits.low = as_double(kerntap_dump_widen(type, static_cast<unsigned>(bits.low)));
    return kFloat;
  }
  if (width == 128) {
    bits = {bits.high, bits.low};
    return kLongHex;
  }
  if (KERNTAP_TYPE_IS_SIGNED_INTEGER(type)) {
    const unsigned long long sign = 1ULL << (width - 1);
    bits.low = (bits.low ^ sign) - sign;
    return kSigned;
  }
  return kUnsigned;
}

/// One printf, so that other threads' lines do not cut into it.
__device__ __noinline__ inline void print_line(const DumpLabel& label, unsigned type,
                                               unsigned thread, unsigned element,
                                               const Bits* values, unsigned count) {
#define KERNTAP_LINE(values) "%s block (%u,%u,%u) thread %u [%u]:" values "\n"
#define KERNTAP_LINES(v)                                                                 \
  {                                                                                      \
    KERNTAP_LINE(v), KERNTAP_LINE(v v), KERNTAP_LINE(v v v), KERNTAP_LINE(v v v v),      \
        KERNTAP_LINE(v v v v v), KERNTAP_LINE(v v v v v v), KERNTAP_LINE(v v v v v v v), \
        KERNTAP_LINE(v v v v v v v v)                                                    \
  }
  static const char* const formats[][kValuesInLine] = {KERNTAP_LINES(" %lld"),
                                                       KERNTAP_LINES(" %llu"),
                                                       KERNTAP_LINES(" %.9g"),
                                                       KERNTAP_LINES(" %.17g"),
                                                       KERNTAP_LINES(" %.9g%+.9gi"),
                                                       KERNTAP_LINES(" %.17g%+.17gi"),
                                                       KERNTAP_LINES(" 0x%016llx%016llx")};
#undef KERNTAP_LINES
#undef KERNTAP_LINE
  unsigned long long w[kValuesInLine] = {};
  Notation notation = kSigned;
#pragma unroll 1
  for (unsigned index = 0, used = 0; index < count; ++index) {
    Bits bits = values[index];
    notation = to_words(type, bits);
    w[used++] = bits.low;
    if (notation >= kFloatPair) {
      w[used++] = bits.high;
    }
  }
  printf(formats[notation][count - 1], name_of(label), blockIdx.x, blockIdx.y, blockIdx.z, thread,
         element, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
}

template <typename Source>
__device__ __noinline__ void print_values(const DumpLabel& label, const kerntap_dump_header& header,
                                          unsigned thread, const Source& source) {
  const bool in_pairs =
      KERNTAP_TYPE_IS_COMPLEX(header.type) || KERNTAP_TYPE_BITS(header.type) == 128;
  for (unsigned done = 0; done < header.count;) {
    Bits values[kValuesInLine];
    const unsigned count =
        kerntap_dump_line_length(&header, done, in_pairs ? kValuesInLine / 2 : kValuesInLine);
#pragma unroll 1
    for (unsigned index = 0; index < count; ++index) {
      values[index] = source((done + index) * header.stride);
    }
    print_line(label, header.type, thread, done * header.stride, values, count);
    done += count;
  }
}

__device__ inline void print_mistake(const DumpLabel& label, const kerntap_dump_mistake& mistake) {
  const char* subject = "";
#define KERNTAP_PICK(context, name, number, text) \
  subject = mistake.subject == number ? text : subject;
  KERNTAP_DUMP_SUBJECTS(KERNTAP_PICK, 0)
#undef KERNTAP_PICK
  if (mistake.subject == KERNTAP_DUMP_BAD_POINTER) {
    printf("kerntap: dump %s at %s:%u: the pointer is null; it must point to 1 to %lld elements\n",
           name_of(label), label.file, label.line, mistake.high);
  } else if (mistake.subject != KERNTAP_DUMP_BAD_BYSTANDER) {
    printf("kerntap: dump %s at %s:%u: %s is %lld; it must be from %lld to %lld\n", name_of(label),
           label.file, label.line, subject, mistake.given, mistake.low, mistake.high);
  }
}

}  // namespace kerntap::dump_detail
// NOLINTEND(modernize-avoid-c-arrays, bugprone-macro-parentheses)
