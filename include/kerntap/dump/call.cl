/* An OpenCL dump's call: its type, its checks, and its choice of work-items. */

typedef struct kerntap_dump_call {
  uint line;
  private const uchar* own;
  local const uchar* tile;
  /* From kerntap_dump_begin. */
  kerntap_dump_caller caller;
  kerntap_dump_mistake mistake;
  int has_values; /* Whether this work-item has any to give, which the header then describes. */
  kerntap_dump_header header;
} kerntap_dump_call;

/* A byte of the value of an index. A 4-bit value has one. */
KERNTAP_DUMP_INLINE uchar kerntap_dump_byte(const kerntap_dump_call* call, uint index, uint byte) {
  const uint bits = KERNTAP_TYPE_BITS(call->header.type);
  const uint offset = index * call->header.stride * bits;
  const uint at = offset / 8 + byte;
  const uchar whole = call->header.kind == KERNTAP_DUMP_TILE ? call->tile[at] : call->own[at];
  return bits == 4 ? (whole >> offset % 8) & 15 : whole;
}

KERNTAP_DUMP_INLINE void kerntap_dump_begin(kerntap_dump_call* call, kerntap_dump_request* request) {
  const long plane = get_num_groups(0) * get_num_groups(1);
  const kerntap_dump_caller caller = {
      plane * get_group_id(2) + get_num_groups(0) * get_group_id(1) + get_group_id(0),
      plane * get_num_groups(2),
      get_num_groups(0),
      get_num_groups(1),
      (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0),
      get_local_size(0) * get_local_size(1) * get_local_size(2)};
  const int is_tile = request->kind == KERNTAP_DUMP_TILE;
  request->max_count = is_tile ? KERNTAP_DUMP_MAX_TILE : KERNTAP_DUMP_MAX_FRAGMENT;
#ifdef __NV_CL_C_VERSION /* There, local memory may begin at address 0. */
  request->is_null = !is_tile && call->own == 0;
#else
  request->is_null = is_tile ? call->tile == 0 : call->own == 0;
#endif
  call->caller = caller;
  call->mistake = kerntap_dump_check(request, &caller);
  if (call->mistake.subject != KERNTAP_DUMP_SOUND || !kerntap_dump_has_block(request, &caller)) {
    return;
  }
  call->has_values = kerntap_dump_has_thread(request, &caller);
  if (call->has_values) {
    call->header = kerntap_dump_describe(request, &caller);
  } else if (is_tile) {
    call->mistake = kerntap_dump_bystander(request, &caller);
  }
}

/* Each defines KERNTAP_DUMP_FINISH, which goes on from `kerntap_call`. */
#ifdef KERNTAP_DUMP_TWIN
#include "record.cl"
#else
#include "print.cl"
#endif

/* clang-format off */
#define KERNTAP_IS(type, known, code) __builtin_types_compatible_p(type, known) ? KERNTAP_TYPE_##code :
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNTAP_IS_DOUBLE(type) KERNTAP_IS(type, double, FLOAT64)
#else
#define KERNTAP_IS_DOUBLE(type)
#endif
#define KERNTAP_TYPE_OF(type) (                                                                    \
  KERNTAP_IS(type, bool, BOOL)                                                                     \
  KERNTAP_IS(type, char, INT8) KERNTAP_IS(type, signed char, INT8) KERNTAP_IS(type, uchar, UINT8)  \
  KERNTAP_IS(type, short, INT16) KERNTAP_IS(type, ushort, UINT16)                                  \
  KERNTAP_IS(type, int, INT32) KERNTAP_IS(type, uint, UINT32)                                      \
  KERNTAP_IS(type, long, INT64) KERNTAP_IS(type, ulong, UINT64)                                    \
  KERNTAP_IS(type, half, FLOAT16) KERNTAP_IS(type, float, FLOAT32) KERNTAP_IS_DOUBLE(type)         \
  KERNTAP_IS(type, kerntap_int4, INT4) KERNTAP_IS(type, kerntap_uint4, UINT4)                      \
  KERNTAP_IS(type, kerntap_float4_e2m1, FLOAT4_E2M1)                                               \
  KERNTAP_IS(type, kerntap_float8_e4m3, FLOAT8_E4M3)                                               \
  KERNTAP_IS(type, kerntap_float8_e5m2, FLOAT8_E5M2)                                               \
  KERNTAP_IS(type, kerntap_bfloat16, BFLOAT16) KERNTAP_IS(type, kerntap_tfloat32, TFLOAT32)        \
  KERNTAP_IS(type, kerntap_complex64, COMPLEX64) KERNTAP_IS(type, kerntap_complex128, COMPLEX128) 0)

#define KERNTAP_DUMP_CALL(label, kind, type, own, tile, count, first, groups, items, stride, row)  \
  do {                                                                                             \
    enum { kerntap_code = KERNTAP_TYPE_OF(type) };                                                 \
    _Static_assert(kerntap_code != 0,                                                              \
                   "kerntap cannot dump this type: name the scalar type that it holds");           \
    kerntap_dump_call kerntap_call = {                                                             \
        __LINE__, (private const uchar*)(own), (local const uchar*)(tile)};                        \
    kerntap_dump_request kerntap_request = {                                                       \
        kind, kerntap_code, 0, count, 0, first, groups, items, KERNTAP_DEFAULT, stride, row};      \
    kerntap_dump_begin(&kerntap_call, &kerntap_request);                                           \
    KERNTAP_DUMP_FINISH(label, (uint)kerntap_code)                                                 \
  } while (0)
/* clang-format on */
