/* Marks for a program's own work, in C99. Link with kerntap::trace. docs/marks.md is the manual.
 *
 * A mark begins and ends on one thread, and marks nest. Outside `kerntap run` they only keep the
 * flop totals. No function here fails, blocks or prints: a mistake is counted in the trace.
 * Define KERNTAP_DISABLE to compile them away, with no library to link. */
#ifndef KERNTAP_TRACE_H
#define KERNTAP_TRACE_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, bugprone-macro-parentheses) */
#include <stddef.h>
#include <stdint.h>

#include "kerntap/dump/wire.h"

#ifdef KERNTAP_DISABLE
#define KERNTAP_API static inline __attribute__((unused))
#define KERNTAP_BODY(statement) \
  {                             \
    statement;                  \
  }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#elif defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && !defined(__NVCOMPILER)
#define KERNTAP_API __attribute__((visibility("default"), nothrow, noplt))
#define KERNTAP_BODY(statement) ;
#else
#define KERNTAP_API __attribute__((visibility("default")))
#define KERNTAP_BODY(statement) ;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** The levels of marks. `kerntap run --level N` records those up to N. */
enum { KERNTAP_LEVEL_PHASE = 0, KERNTAP_LEVEL_KERNEL = 1, KERNTAP_LEVEL_STEP = 2 };

/** The bits of kerntap_facts.given. */
enum {
  KERNTAP_GIVEN_M = 1,
  KERNTAP_GIVEN_N = 2,
  KERNTAP_GIVEN_K = 4,
  KERNTAP_GIVEN_FLOPS = 8,
  KERNTAP_GIVEN_BYTES = 16,
  KERNTAP_GIVEN_LEVEL = 32,
  KERNTAP_GIVEN_GROUP_NUMBER = 64
};

/** What a mark computes. A member that is zero is unknown, unless its bit is in `given`. The level
 * and the group count only at a mark's beginning. */
typedef struct kerntap_facts {
  int64_t m;
  int64_t n;
  int64_t k;
  double flops;
  double bytes;
  int32_t level; /**< By default, 0 for a range and 1 for the others. */
  uint32_t given;
  const char* group;    /**< The user's own bucket. By default, that of the enclosing mark. */
  int64_t group_number; /**< Stands for its decimal digits, if `group` is null. */
} kerntap_facts;

/* clang-format off */

/* Each `_end` ends the thread's innermost open mark of its kind. Names are copied, and `facts` and
 * `late` may be null. What `late` states replaces what was stated before. */

/** A phase, which names all that this thread launches inside it. */
KERNTAP_API void kerntap_range_begin(const char* name, const kerntap_facts* facts) KERNTAP_BODY()
KERNTAP_API void kerntap_range_end(const kerntap_facts* late) KERNTAP_BODY()

/** A kernel that runs on this thread, and is timed on it. */
KERNTAP_API void kerntap_cpu_launch_begin(const char* name, const kerntap_facts* facts) KERNTAP_BODY()
KERNTAP_API void kerntap_cpu_launch_end(const kerntap_facts* late) KERNTAP_BODY()

/** What the CUDA or OpenCL kernels that this thread launches inside it compute together. */
KERNTAP_API void kerntap_device_work_begin(const char* name, const kerntap_facts* facts) KERNTAP_BODY()
KERNTAP_API void kerntap_device_work_end(const kerntap_facts* late) KERNTAP_BODY()

/** Stop and restart recording, on every thread and back end of this process. They do not nest. */
KERNTAP_API void kerntap_pause(void) KERNTAP_BODY()
KERNTAP_API void kerntap_resume(void) KERNTAP_BODY()

/** The flops of all marks that have ended, on any thread. Where marks nest, only the outermost that
 * states flops counts. */
KERNTAP_API double kerntap_total_flops(void) KERNTAP_BODY(return 0)

/** The same for the marks of one name, and for those of one group (null for none). */
KERNTAP_API double kerntap_kernel_flops(const char* name) KERNTAP_BODY(return 0)
KERNTAP_API double kerntap_group_flops(const char* group) KERNTAP_BODY(return 0)

/** Calls `visit` for each pair of a name and a group (null for none) that has flops. The strings
 * last as long as the process. */
KERNTAP_API void kerntap_flop_totals(void (*visit)(const char* name, const char* group,
                                                   double flops, void* context),
                                     void* context) KERNTAP_BODY()

/** Copies `count` values into the trace, for `kerntap dump`. 4-bit values are packed, low half
 * first. `row_length` may be 0, and `file` null. Outside `kerntap run` it does nothing. */
KERNTAP_API void kerntap_dump(const char* label, kerntap_type type, const void* values, int64_t count,
                              int64_t row_length, const char* file, unsigned line) KERNTAP_BODY()

/* For bindings to other languages: marks with counted names and handles. Here `given` alone says
 * which members of the facts are stated. */

typedef enum kerntap_mark_kind {
  KERNTAP_MARK_CPU_LAUNCH = 0,
  KERNTAP_MARK_DEVICE_WORK = 1,
  KERNTAP_MARK_RANGE = 2
} kerntap_mark_kind;

/** Names an open mark, on the thread that began it. */
typedef uint64_t kerntap_mark;

KERNTAP_API kerntap_mark kerntap_mark_begin(kerntap_mark_kind kind, const char* name,
                                            size_t name_bytes, const kerntap_facts* facts)
    KERNTAP_BODY(return 0)
KERNTAP_API void kerntap_mark_set(kerntap_mark mark, const kerntap_facts* late) KERNTAP_BODY()
KERNTAP_API void kerntap_mark_end(kerntap_mark mark) KERNTAP_BODY()

/** A quicker kerntap_mark_begin for a CPU launch whose name is known when it is compiled. The name
 * is the bytes of two words, padded with zeros. `facts` is not null, and has no level or group. */
KERNTAP_API kerntap_mark kerntap_mark_begin_short(uint64_t head, uint64_t tail,
                                                  const kerntap_facts* facts) KERNTAP_BODY(return 0)

/* clang-format on */

#ifdef __cplusplus
}
#endif
#ifdef KERNTAP_DISABLE
#pragma GCC diagnostic pop
#endif
#undef KERNTAP_API
#undef KERNTAP_BODY
/* NOLINTEND(modernize-*, readability-identifier-naming, bugprone-macro-parentheses) */

#endif
