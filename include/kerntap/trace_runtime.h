/* What a kernel runtime tells the trace beyond what the taps see: its dependencies, the launches
 * that it runs itself, its compiles and its pool. kerntap::compute is one. Link with
 * kerntap::trace.
 *
 * Outside `kerntap run` these do nothing. None fails, blocks or prints. Strings are copied. */
#ifndef KERNTAP_TRACE_RUNTIME_H
#define KERNTAP_TRACE_RUNTIME_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Whether this process is being recorded, or only paused. It never changes. */
int kerntap_is_traced(void);

/** The clock of all times here. */
int64_t kerntap_now_ns(void);

typedef struct kerntap_place {
  uint32_t backend; /**< 0 for the CPU, 1 for CUDA and 2 for OpenCL. */
  uint32_t device;
} kerntap_place;

/** The place of one launch among the others. */
typedef struct kerntap_order {
  uint64_t launch;      /**< 0, or a reserved id. It becomes the launch's, if that is recorded. */
  const uint64_t* deps; /**< They replace those that a tap derives. */
  size_t dep_count;
} kerntap_order;

/** Applies `order` to the next launch of this thread, through any API. Null takes it back. */
void kerntap_order_next_launch(kerntap_order* order);

/** Why a fused kernel ends where it does. These numbers are stored in traces. */
typedef enum kerntap_cut {
  KERNTAP_CUT_EVAL = 0,       /**< Its values were asked for, or a view or reduction needs them. */
  KERNTAP_CUT_LENGTH = 1,     /**< It would have grown past the limit. */
  KERNTAP_CUT_PARAMETERS = 2, /**< Its parameters would not have fitted the device. */
  KERNTAP_CUT_MEMORY = 3      /**< Its inputs took up memory that was short. */
} kerntap_cut;

typedef struct kerntap_fusion {
  const char* expression;
  uint32_t height;
  kerntap_cut cut;
} kerntap_fusion;

/** Says that the next launch of this thread is a fused kernel. Null takes it back. */
void kerntap_explain_next_launch(const kerntap_fusion* fusion);

/** An id for a launch that others depend on before it is issued. */
uint64_t kerntap_reserve_launch(void);

typedef struct kerntap_task_argument {
  const char* type; /**< As in C, or null. */
  const void* bytes;
  size_t size;
} kerntap_task_argument;

/** A launch that no tap sees: one that waits in a queue for the CPU, or is never issued. */
typedef struct kerntap_task {
  kerntap_place place;
  uint32_t kind; /**< 0 for a kernel, 1 for a copy and 2 for a fill. */
  uint32_t dimensions;
  const char* name;
  uint64_t queue; /**< Its tasks run one at a time, in order. */
  uint64_t grid[3];
  uint64_t block[3]; /**< Zeros if it has none. */
  uint64_t bytes;    /**< A kernel's shared memory, or the size of a copy or fill. */
  const kerntap_task_argument* arguments;
  size_t argument_count;
} kerntap_task;

/** Returns its id, or 0 if it is not recorded. */
uint64_t kerntap_task_issue(const kerntap_task* task);

/** Names the task that this thread's dumps belong to; 0 for none. */
void kerntap_task_enter(uint64_t task);

/** On any thread. The times are 0 if it did not run, and `error` is null if it succeeded. */
void kerntap_task_end(uint64_t task, int64_t start_ns, int64_t end_ns, const char* error);

typedef enum kerntap_cache_use {
  KERNTAP_CACHE_UNKNOWN = 0,
  KERNTAP_CACHE_MISS = 1,
  KERNTAP_CACHE_DISK = 2
} kerntap_cache_use;

typedef struct kerntap_compile {
  kerntap_place place;
  kerntap_cache_use cache;
  int64_t begin_ns;
  const char* compiler;
  const char* options;
  const char* source;
  const char* kernels; /**< Their names, for people. */
  const char* error;   /**< Null if it succeeded. */
  const char* log;
} kerntap_compile;

/** Between these, the taps leave out this thread's builds, for which `compile` stands. */
void kerntap_compile_begin(void);
void kerntap_compile_end(const kerntap_compile* compile);

/** These numbers are stored in traces. */
typedef enum kerntap_event_kind {
  KERNTAP_EVENT_CACHE_HIT = 0,    /**< A compile was answered from memory. */
  KERNTAP_EVENT_POOL_MISS = 1,    /**< A buffer was handed out, and the driver asked for it. */
  KERNTAP_EVENT_POOL_HIT = 2,     /**< One was handed out from the pool's cache. */
  KERNTAP_EVENT_POOL_HOLD = 3,    /**< One was dropped while a launch may still use it. */
  KERNTAP_EVENT_POOL_RELEASE = 4, /**< One went back to the pool. */
  KERNTAP_EVENT_POOL_FREE = 5,    /**< The pool gave memory back to the driver. */
  KERNTAP_EVENT_OUT_OF_MEMORY = 6
} kerntap_event_kind;

typedef struct kerntap_event {
  kerntap_place place;
  kerntap_event_kind kind;
  uint64_t address;
  uint64_t bytes;
  uint64_t in_use_bytes; /**< Of all the device's buffers, after it. */
  const char* kernels;   /**< For a cache hit; else null. */
} kerntap_event;

void kerntap_note_event(const kerntap_event* event);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
