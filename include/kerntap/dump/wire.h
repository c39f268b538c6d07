/* The bytes of a dump, as a kernel writes them and a trace keeps them. Compiled kernels outlive
 * releases, so this layout never changes. It is valid C, C++, CUDA and OpenCL C.
 *
 *   buffer: kerntap_dump_control | ... | record | record | ...
 *   record: kerntap_dump_header | label | file | padding | values | padding
 *
 * A record is one call's values from up to 32 threads: element 0 of each thread, then element 1,
 * and so on. A 4-bit value takes a byte. Sizes and positions are in units of 16 bytes. */
#ifndef KERNTAP_DUMP_WIRE_H
#define KERNTAP_DUMP_WIRE_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, bugprone-macro-parentheses) */
#if defined(__OPENCL_C_VERSION__) || defined(__OPENCL_VERSION__)
typedef long kerntap_i64;
typedef ulong kerntap_u64;
#else
typedef long long kerntap_i64;
typedef unsigned long long kerntap_u64;
#endif

#if defined(__CUDACC__) || defined(__CUDA__)
#define KERNTAP_DUMP_INLINE __host__ __device__ inline
#elif defined(__cplusplus)
#define KERNTAP_DUMP_INLINE inline
#else
/* A CPU device keeps each struct whose address is passed on for every work-item, on one stack. */
#define KERNTAP_DUMP_INLINE static inline __attribute__((unused, always_inline))
#endif

/** The type of a dump's values. Its low three bits give its width, and the others its family. */
typedef enum kerntap_type {
  KERNTAP_TYPE_BOOL = 0x01,
  KERNTAP_TYPE_INT4 = 0x08,
  KERNTAP_TYPE_INT8 = 0x09,
  KERNTAP_TYPE_INT16 = 0x0a,
  KERNTAP_TYPE_INT32 = 0x0b,
  KERNTAP_TYPE_INT64 = 0x0c,
  KERNTAP_TYPE_INT128 = 0x0d,
  KERNTAP_TYPE_UINT4 = 0x10,
  KERNTAP_TYPE_UINT8 = 0x11,
  KERNTAP_TYPE_UINT16 = 0x12,
  KERNTAP_TYPE_UINT32 = 0x13,
  KERNTAP_TYPE_UINT64 = 0x14,
  KERNTAP_TYPE_UINT128 = 0x15,
  KERNTAP_TYPE_FLOAT4_E2M1 = 0x18,
  KERNTAP_TYPE_FLOAT8_E5M2 = 0x19,
  KERNTAP_TYPE_FLOAT16 = 0x1a,
  KERNTAP_TYPE_FLOAT32 = 0x1b,
  KERNTAP_TYPE_FLOAT64 = 0x1c,
  KERNTAP_TYPE_FLOAT8_E4M3 = 0x21,
  KERNTAP_TYPE_BFLOAT16 = 0x22,
  KERNTAP_TYPE_TFLOAT32 = 0x23,
  KERNTAP_TYPE_COMPLEX64 = 0x2c,
  KERNTAP_TYPE_COMPLEX128 = 0x2d
} kerntap_type;

#define KERNTAP_TYPE_BITS(type) (4U << ((unsigned)(type) & 7U))
#define KERNTAP_TYPE_BYTES(type) ((KERNTAP_TYPE_BITS(type) + 7U) / 8U)
#define KERNTAP_TYPE_IS_SIGNED_INTEGER(type) ((unsigned)(type) >> 3 == 1U)
#define KERNTAP_TYPE_IS_INTEGER(type) ((unsigned)(type) >> 3 <= 2U)
#define KERNTAP_TYPE_IS_COMPLEX(type) ((unsigned)(type) >> 3 == 5U)

/** The bits of the float that equals a floating-point value of at most 32 bits. */
KERNTAP_DUMP_INLINE unsigned kerntap_dump_widen(unsigned type, unsigned bits) {
  unsigned exponent_bits = 5;
  unsigned fraction_bits = type == KERNTAP_TYPE_FLOAT16 ? 10 : 2;
  switch (type) {
    case KERNTAP_TYPE_FLOAT32:
      return bits;
    case KERNTAP_TYPE_TFLOAT32:
      return bits & 0xffffe000U; /* Tensor cores ignore the rest. */
    case KERNTAP_TYPE_BFLOAT16:
      return bits << 16;
    case KERNTAP_TYPE_FLOAT8_E4M3:
      exponent_bits = 4;
      fraction_bits = 3;
      break;
    case KERNTAP_TYPE_FLOAT4_E2M1:
      exponent_bits = 2;
      fraction_bits = 1;
      break;
    default:
      break;
  }
  const unsigned sign = (bits >> (exponent_bits + fraction_bits) & 1U) << 31;
  const unsigned exponent = bits >> fraction_bits & ((1U << exponent_bits) - 1);
  unsigned fraction = (bits << (23 - fraction_bits)) & 0x7fffffU;
  if (exponent_bits == 5 ? exponent == 31 : (bits & 0x7fU) == 0x7fU) {
    return sign | 0x7f800000U | fraction;
  }
  unsigned wide_exponent = exponent + 128 - (1U << (exponent_bits - 1));
  if (exponent == 0) {
    if (fraction == 0) {
      return sign;
    }
    for (fraction <<= 1; fraction >> 23 == 0; fraction <<= 1) {
      --wide_exponent;
    }
  }
  return sign | wide_exponent << 23 | (fraction & 0x7fffffU);
}

enum {
  KERNTAP_DUMP_UNIT = 16,
  KERNTAP_DUMP_RECORDS_OFFSET = 4096, /* in bytes, from the start of a buffer */
  KERNTAP_DUMP_MAX_TEXT = 255,        /* the bytes of a label, and of a file's name */
  KERNTAP_DUMP_MAX_FRAGMENT = 1 << 16,
  KERNTAP_DUMP_MAX_TILE = 1 << 20,
  KERNTAP_DUMP_SLOTS = 32,
  KERNTAP_DUMP_TICKETS = 4,
  KERNTAP_DUMP_TOLD = 256,
  /* A slot holds a ticket, which is a multiple of 4, and these bits. */
  KERNTAP_DUMP_RUNNING = 1,
  KERNTAP_DUMP_MUTED = 2, /* its launch is not being recorded */
  /* The first ticket of a record for which they are not all known. */
  KERNTAP_DUMP_CROWDED = 1
};

typedef enum kerntap_dump_kind {
  KERNTAP_DUMP_FRAGMENT = 1,
  KERNTAP_DUMP_TILE = 2,
  KERNTAP_DUMP_HOST = 3,
  KERNTAP_DUMP_MISTAKE = 4 /* its values are the four of a kerntap_dump_mistake */
} kerntap_dump_kind;

typedef struct kerntap_dump_header {
  unsigned position;
  /** The buffer's. It is stored last, so that a record counts only when it is whole. */
  unsigned epoch;
  unsigned units;
  unsigned line;
  unsigned char kind;
  unsigned char type;
  unsigned char label_bytes;
  unsigned char file_bytes;
  unsigned count; /**< The values of each thread. Value i is the source's element i * stride. */
  unsigned stride;
  unsigned row_length; /**< 0 if the call gave none. */
  kerntap_u64 block; /**< With x fastest. For the host, the values in the call's earlier records. */
  unsigned grid_x;
  unsigned grid_y;
  unsigned first_thread; /**< That of lane 0. */
  unsigned lanes;        /**< A bit for each thread whose values follow. */
  /** CUDA's %gridid. In a record with no ticket, the launch's id or 0. */
  kerntap_u64 launch;
  /** Those that were running on the device, of which one is this launch's. */
  unsigned tickets[KERNTAP_DUMP_TICKETS];
} kerntap_dump_header;

/** The elements in a row of a tile whose call gave no row length: those that fill 128 bytes. */
#define KERNTAP_DUMP_ROW_LENGTH(type) (1024U / KERNTAP_TYPE_BITS(type))

#define KERNTAP_DUMP_UNITS(bytes) (((bytes) + KERNTAP_DUMP_UNIT - 1) / KERNTAP_DUMP_UNIT)
#define KERNTAP_DUMP_FRONT_UNITS(header)                                            \
  KERNTAP_DUMP_UNITS((unsigned)sizeof(kerntap_dump_header) + (header).label_bytes + \
                     (header).file_bytes)

typedef struct kerntap_dump_control {
  unsigned epoch; /**< Up to 24 bits. It changes whenever the buffer is emptied; 0 if it is idle. */
  unsigned capacity;
  kerntap_u64 lost; /**< The threads' calls that found no room in this epoch. */
  /* For CUDA. */
  kerntap_u64 counters; /**< The address of two words of device memory: the cursor, and `lost`. */
  unsigned slots_used;  /**< More than there are, once a launch has found none free. */
  unsigned slots[KERNTAP_DUMP_SLOTS];
  /* For OpenCL. */
  unsigned cursor;
  unsigned told[KERNTAP_DUMP_TOLD]; /**< A key for each mistake that has been written. */
} kerntap_dump_control;

/** What a call can get wrong, and what a message calls it. */
#define KERNTAP_DUMP_SUBJECTS(X, context)           \
  X(context, POINTER, 1, "the pointer")             \
  X(context, COUNT, 2, "the count")                 \
  X(context, ELEMENTS, 3, "the number of elements") \
  X(context, STRIDE, 4, "the stride")               \
  X(context, ROW_LENGTH, 5, "the row length")       \
  X(context, THREADS, 6, "the number of threads")   \
  X(context, THREAD, 7, "the thread")               \
  X(context, FIRST_BLOCK, 8, "the first block")     \
  X(context, BLOCKS, 9, "the number of blocks")     \
  X(context, TYPE, 10, "the type")                  \
  /* No mistake, unless the tile is missing. */     \
  X(context, BYSTANDER, 11, "the calling thread")

#define KERNTAP_DUMP_ENUMERATOR(context, name, number, text) KERNTAP_DUMP_BAD_##name = number,
enum { KERNTAP_DUMP_SUBJECTS(KERNTAP_DUMP_ENUMERATOR, 0) KERNTAP_DUMP_SOUND = 0 };
#undef KERNTAP_DUMP_ENUMERATOR

typedef struct kerntap_dump_mistake {
  kerntap_i64 subject;
  kerntap_i64 given;
  kerntap_i64 low;
  kerntap_i64 high;
} kerntap_dump_mistake;

/* NOLINTEND(modernize-*, readability-identifier-naming, bugprone-macro-parentheses) */
#endif
