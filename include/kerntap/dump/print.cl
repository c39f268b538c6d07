/* An OpenCL dump without kerntap: lines of up to four values, with the digits that make them exact.
 * OpenCL's printf takes only literal formats. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNTAP_SINGLE(bits) (double)as_float((uint)(bits))
#else
#define KERNTAP_SINGLE(bits) as_float((uint)(bits))
#endif

/* Up to 8 bytes of a value, from byte `first` on. */
KERNTAP_DUMP_INLINE ulong kerntap_dump_word(const kerntap_dump_source* source,
                                            const kerntap_dump_header* header, uint index, uint first) {
  ulong word = 0;
  for (uint byte = first; byte < min(first + 8, KERNTAP_TYPE_BYTES(header->type)); ++byte) {
    word |= (ulong)kerntap_dump_byte(source, header, index, byte) << 8 * (byte - first);
  }
  return word;
}

/* clang-format off */
#define KERNTAP_FRONT "%s block (%u,%u,%u) thread %u [%u]:"
#define KERNTAP_PLACE source->label, (uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2), thread, element
#define KERNTAP_PRINT(v, f)                                                                        \
  switch (count) {                                                                                 \
    case 1: printf(KERNTAP_FRONT v "\n", KERNTAP_PLACE, f(w[0])); break;                           \
    case 2: printf(KERNTAP_FRONT v v "\n", KERNTAP_PLACE, f(w[0]), f(w[1])); break;                \
    case 3: printf(KERNTAP_FRONT v v v "\n", KERNTAP_PLACE, f(w[0]), f(w[1]), f(w[2])); break;     \
    default: printf(KERNTAP_FRONT v v v v "\n", KERNTAP_PLACE, f(w[0]), f(w[1]), f(w[2]), f(w[3]));\
  }
/* clang-format on */

/* Without an `l`, which compilers think idle, PoCL rounds a double to a float. */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wformat"
static __attribute__((noinline, unused)) void kerntap_dump_print(const kerntap_dump_source* source,
                                                                 uint type, uint thread, uint element,
                                                                 ulong* w, uint count) {
  if (type == KERNTAP_TYPE_COMPLEX64) {
    printf(KERNTAP_FRONT " %.9g%+.9gi\n", KERNTAP_PLACE, KERNTAP_SINGLE(w[0]), KERNTAP_SINGLE(w[0] >> 32));
#ifdef cl_khr_fp64
  } else if (type == KERNTAP_TYPE_COMPLEX128) {
    printf(KERNTAP_FRONT " %.17lg%+.17lgi\n", KERNTAP_PLACE, as_double(w[0]), as_double(w[1]));
  } else if (type == KERNTAP_TYPE_FLOAT64) {
    KERNTAP_PRINT(" %.17lg", as_double)
#endif
  } else if (!KERNTAP_TYPE_IS_INTEGER(type)) {
#define KERNTAP_WIDENED(bits) KERNTAP_SINGLE(kerntap_dump_widen(type, (uint)(bits)))
    KERNTAP_PRINT(" %.9g", KERNTAP_WIDENED)
  } else if (KERNTAP_TYPE_IS_SIGNED_INTEGER(type)) {
    const ulong sign = 1UL << (KERNTAP_TYPE_BITS(type) - 1);
#define KERNTAP_EXTENDED(bits) (long)(((bits) ^ sign) - sign)
    KERNTAP_PRINT(" %ld", KERNTAP_EXTENDED)
  } else {
    KERNTAP_PRINT(" %lu", (ulong))
  }
}
#pragma clang diagnostic pop

KERNTAP_DUMP_INLINE void kerntap_dump_values(const kerntap_dump_source* source,
                                             const kerntap_dump_header* header) {
  const uint thread = header->first_thread + 31 - clz(header->lanes);
  for (uint done = 0; done < header->count;) {
    const uint count = kerntap_dump_line_length(header, done, KERNTAP_TYPE_IS_COMPLEX(header->type) ? 1 : 4);
    ulong words[4] = {0, kerntap_dump_word(source, header, done, 8), 0, 0};
    for (uint index = 0; index < count; ++index) {
      words[index] = kerntap_dump_word(source, header, done + index, 0);
    }
    kerntap_dump_print(source, header->type, thread, done * header->stride, words, count);
    done += count;
  }
}

/* Work-items share nothing here, so the launch's first one speaks for all. */
KERNTAP_DUMP_INLINE void kerntap_dump_complain(const kerntap_dump_source* source,
                                               const kerntap_dump_caller* caller,
                                               const kerntap_dump_mistake* mistake) {
  if (caller->block != 0 || caller->thread != 0 || mistake->subject == KERNTAP_DUMP_BAD_BYSTANDER) {
    return;
  }
  if (mistake->subject == KERNTAP_DUMP_BAD_POINTER) {
    printf("kerntap: dump %s at line %u: the pointer is null; it must point to 1 to %ld elements\n",
           source->label, source->line, mistake->high);
    return;
  }
  constant char* subject = "";
#define KERNTAP_PICK(name, number, text) if (mistake->subject == number) subject = text;
  KERNTAP_DUMP_SUBJECTS(KERNTAP_PICK)
  printf("kerntap: dump %s at line %u: %s is %ld; it must be from %ld to %ld\n", source->label,
         source->line, subject, mistake->given, mistake->low, mistake->high);
}
