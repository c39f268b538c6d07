/* Exact dumps from inside an OpenCL kernel. docs/dumps.md is the manual.
 *
 *   kernel void blur(global float* x KERNTAP_DUMP_ARG) {
 *     float acc[4];
 *     kerntap_dump_fragment("acc", float, acc, 4);
 *   }
 *
 * Under `kerntap run` the values go into the trace, and otherwise they are printed. No call has a
 * barrier, so any branch or loop may make one. -DKERNTAP_DISABLE compiles them away. */
#ifndef KERNTAP_DUMP_CL
#define KERNTAP_DUMP_CL

#include "dump/request.h"

/* A kernel or function that dumps ends its parameters with KERNTAP_DUMP_ARG, and a call of such a
 * function ends with KERNTAP_DUMP_PASS. Where there are no others, use the _ONLY forms. They are
 * empty in the program that the host sees. kerntap builds a second one, and launches that. */
#if defined(KERNTAP_DUMP_TWIN) && !defined(KERNTAP_DISABLE)
#define KERNTAP_DUMP_ONLY_ARG \
  volatile global kerntap_dump_control *kerntap_control, global uchar *kerntap_records, ulong kerntap_launch
#define KERNTAP_DUMP_ONLY_PASS kerntap_control, kerntap_records, kerntap_launch
#define KERNTAP_DUMP_ARG , KERNTAP_DUMP_ONLY_ARG
#define KERNTAP_DUMP_PASS , KERNTAP_DUMP_ONLY_PASS
#else
#define KERNTAP_DUMP_ONLY_ARG void
#define KERNTAP_DUMP_ONLY_PASS
#define KERNTAP_DUMP_ARG
#define KERNTAP_DUMP_PASS
#endif

/* A label is a string literal. `type` is a scalar type, a typedef of one, or one of these.
 * 4-bit values are packed. */
typedef struct { uchar bits; } kerntap_int4;
typedef struct { uchar bits; } kerntap_uint4;
typedef struct { uchar bits; } kerntap_float4_e2m1;
typedef struct { uchar bits; } kerntap_float8_e4m3;
typedef struct { uchar bits; } kerntap_float8_e5m2;
typedef struct { ushort bits; } kerntap_bfloat16;
typedef struct { uint bits; } kerntap_tfloat32;
typedef struct { uint bits[2]; } kerntap_complex64;
typedef struct { ulong bits[2]; } kerntap_complex128;

/* Dumps `count` values from each calling work-item's private memory. */
#define kerntap_dump_fragment(label, type, values, count)                            \
  kerntap_dump_fragment_with(label, type, values, count, 0, KERNTAP_DEFAULT, KERNTAP_DEFAULT, 1)

/* Dumps `count` values of local memory, and reads no others. Work-item 0 of each group does it, and
 * any others may make the call. It needs the barriers of any other read. */
#define kerntap_dump_shared(label, type, values, count) \
  kerntap_dump_shared_with(label, type, values, count, 0, KERNTAP_DEFAULT, 0, 1, KERNTAP_DEFAULT)

/* The same for `groups` groups from `first_group` on, and for their first `items` work-items or by
 * work-item `item`. Each of these may be KERNTAP_DEFAULT. */
#define kerntap_dump_fragment_with(label, type, values, count, first_group, groups, items, stride)  \
  KERNTAP_DUMP_CALL(label, KERNTAP_DUMP_FRAGMENT, type, values, 0, count, first_group, groups, items, \
                    stride, KERNTAP_DEFAULT)
#define kerntap_dump_shared_with(label, type, values, count, first_group, groups, item, stride,   \
                                 row_length)                                                      \
  KERNTAP_DUMP_CALL(label, KERNTAP_DUMP_TILE, type, 0, values, count, first_group, groups, item, stride, \
                    row_length)

#ifdef KERNTAP_DISABLE
#define KERNTAP_DUMP_CALL(label, kind, type, own, tile, count, first, groups, items, stride, row) ((void)0)
#else
#include "dump/call.cl"
#endif

#endif
