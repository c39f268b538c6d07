/* An OpenCL dump without kerntap: lines of up to four values, with the digits that make them exact.
 * OpenCL's printf takes only literal strings, so the calls of it are in macros beside the label. */

typedef struct kerntap_dump_line {
  uint first; /* The index of its first value. */
  uint count;
  ulong words[4]; /* A value each; or the two parts of a complex one. */
} kerntap_dump_line;

/* A real value, or a complex one's part, in the 64 bits that the macros below take. */
KERNTAP_DUMP_INLINE ulong kerntap_dump_word(const kerntap_dump_call* call, uint index, uint part) {
  const uint type = call->header.type;
  const uint bytes = KERNTAP_TYPE_BYTES(type) / (KERNTAP_TYPE_IS_COMPLEX(type) ? 2 : 1);
  ulong word = 0;
  for (uint byte = 0; byte < bytes; ++byte) {
    word |= (ulong)kerntap_dump_byte(call, index, part * bytes + byte) << 8 * byte;
  }
  if (KERNTAP_TYPE_IS_SIGNED_INTEGER(type)) {
    const ulong sign = 1UL << (KERNTAP_TYPE_BITS(type) - 1);
    return (word ^ sign) - sign;
  }
  return KERNTAP_TYPE_IS_INTEGER(type) || KERNTAP_TYPE_BITS(type) > 32 ? word : kerntap_dump_widen(type, (uint)word);
}

/* Returns 0 after the last. */
KERNTAP_DUMP_INLINE uint kerntap_dump_next_line(const kerntap_dump_call* call, kerntap_dump_line* line) {
  const int is_complex = KERNTAP_TYPE_IS_COMPLEX(call->header.type);
  line->first += line->count;
  line->count = call->has_values ? kerntap_dump_line_length(&call->header, line->first, is_complex ? 1 : 4) : 0;
  for (uint index = 0; index < line->count << is_complex; ++index) {
    line->words[index] = kerntap_dump_word(call, line->first + (is_complex ? 0 : index), is_complex ? index : 0);
  }
  return line->count;
}

/* clang-format off */
#define KERNTAP_FRONT "%s block (%u,%u,%u) thread %u [%u]:"
#define KERNTAP_PLACE(label)                                                                       \
  label, (uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2),                      \
  kerntap_call.caller.thread, kerntap_line.first * kerntap_call.header.stride
#define KERNTAP_WORD(as, index) as(kerntap_line.words[index])
#define KERNTAP_PRINT_PAIR(label, v, as)                                                           \
  printf(KERNTAP_FRONT v "\n", KERNTAP_PLACE(label), KERNTAP_WORD(as, 0), KERNTAP_WORD(as, 1));
#define KERNTAP_PRINT(label, v, as)                                                                \
  if (kerntap_line.count == 1) {                                                                   \
    printf(KERNTAP_FRONT v "\n", KERNTAP_PLACE(label), KERNTAP_WORD(as, 0));                       \
  } else if (kerntap_line.count == 2) {                                                            \
    KERNTAP_PRINT_PAIR(label, v v, as)                                                             \
  } else if (kerntap_line.count == 3) {                                                            \
    printf(KERNTAP_FRONT v v v "\n", KERNTAP_PLACE(label), KERNTAP_WORD(as, 0),                    \
           KERNTAP_WORD(as, 1), KERNTAP_WORD(as, 2));                                              \
  } else {                                                                                         \
    printf(KERNTAP_FRONT v v v v "\n", KERNTAP_PLACE(label), KERNTAP_WORD(as, 0),                  \
           KERNTAP_WORD(as, 1), KERNTAP_WORD(as, 2), KERNTAP_WORD(as, 3));                         \
  }
#define KERNTAP_AS_FLOAT(word) as_float((uint)(word))

/* Without the `l`, which compilers warn of, PoCL rounds a double to a float. */
#ifdef cl_khr_fp64
#define KERNTAP_PRINT_DOUBLES(label, code)                                                         \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wformat\"")                \
  if (code == KERNTAP_TYPE_FLOAT64) {                                                              \
    KERNTAP_PRINT(label, " %.17lg", as_double)                                                     \
  } else {                                                                                         \
    KERNTAP_PRINT_PAIR(label, " %.17lg%+.17lgi", as_double)                                        \
  }                                                                                                \
  _Pragma("clang diagnostic pop")
#else
#define KERNTAP_PRINT_DOUBLES(label, code) KERNTAP_PRINT_PAIR(label, " 0x%016lx+0x%016lxi", (ulong))
#endif

#define KERNTAP_PRINT_MISTAKE(label, name, number, text)                                           \
  else if (kerntap_call.mistake.subject == number && number != KERNTAP_DUMP_BAD_BYSTANDER) {       \
    printf("kerntap: dump %s at line %u: " text " is %ld; it must be from %ld to %ld\n", label,    \
           kerntap_call.line, kerntap_call.mistake.given, kerntap_call.mistake.low,                \
           kerntap_call.mistake.high);                                                             \
  }

/* Work-items share nothing here, so the launch's first one tells of a mistake for all. */
#define KERNTAP_DUMP_FINISH(label, code)                                                           \
  for (kerntap_dump_line kerntap_line = {0, 0, {0}};                                               \
       kerntap_dump_next_line(&kerntap_call, &kerntap_line);) {                                    \
    if (KERNTAP_TYPE_IS_SIGNED_INTEGER(code)) {                                                    \
      KERNTAP_PRINT(label, " %ld", (long))                                                         \
    } else if (KERNTAP_TYPE_IS_INTEGER(code)) {                                                    \
      KERNTAP_PRINT(label, " %lu", (ulong))                                                        \
    } else if (KERNTAP_TYPE_BITS(code) <= 32) {                                                    \
      KERNTAP_PRINT(label, " %.9g", KERNTAP_AS_FLOAT)                                              \
    } else if (code == KERNTAP_TYPE_COMPLEX64) {                                                   \
      KERNTAP_PRINT_PAIR(label, " %.9g%+.9gi", KERNTAP_AS_FLOAT)                                   \
    } else {                                                                                       \
      KERNTAP_PRINT_DOUBLES(label, code)                                                           \
    }                                                                                              \
  }                                                                                                \
  if (kerntap_call.caller.block != 0 || kerntap_call.caller.thread != 0) {                         \
  } else if (kerntap_call.mistake.subject == KERNTAP_DUMP_BAD_POINTER) {                           \
    printf("kerntap: dump %s at line %u: the pointer is null; it must point to 1 to %ld elements\n", \
           label, kerntap_call.line, kerntap_call.mistake.high);                                   \
  }                                                                                                \
  KERNTAP_DUMP_SUBJECTS(KERNTAP_PRINT_MISTAKE, label)
/* clang-format on */
