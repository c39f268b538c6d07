/* The recorder's C interface, which the taps call. If a program carries another release's
 * libkerntap_trace, taps/takeover/ sends that copy's calls to this recorder.
 *
 * The rules for all code inside a traced program: it only writes down facts. It never waits on a
 * device, throws outward, aborts, prints or installs a signal handler. When it cannot record, it
 * counts the loss and the program goes on.
 *
 * Any thread may call these functions. Those for launches, outcomes and ranges take no lock except
 * when the file grows.
 *
 * This interface is private, and changes freely: the taps and the recorder ship together. */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#include "format/vocabulary.h"
#include "kerntap/trace.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct kerntap_fact {
  kerntap_fact_key key;
  uint64_t value;
} kerntap_fact;

typedef struct kerntap_arg {
  kerntap_arg_form form;
  size_t size;
  const void* bytes; /* null for the forms that have none */
} kerntap_arg;

typedef struct kerntap_device {
  kerntap_backend backend;
  uint32_t index;
  uint32_t clock; /* from kerntap_recorder_new_clock */
  const char* name;
  const char* identity;
  uint32_t traits; /* of kerntap_device_trait */
  const kerntap_fact* facts;
  size_t fact_count;
} kerntap_device;

typedef struct kerntap_parameter {
  const char* name; /* null where unknown, as is the type */
  const char* type;
  size_t size;
} kerntap_parameter;

typedef struct kerntap_kernel {
  kerntap_backend backend;
  kerntap_kind kind;
  const char* symbol;
  const kerntap_fact* facts;
  size_t fact_count;
  const kerntap_parameter* parameters;
  size_t parameter_count;
} kerntap_kernel;

typedef struct kerntap_launch {
  uint32_t kernel; /* from kerntap_recorder_kernel */
  int64_t host_ns;
  const kerntap_fact* facts;
  size_t fact_count;
  const kerntap_arg* args;
  size_t arg_count;
  const uint64_t* deps;
  size_t dep_count;
  uint32_t context; /* where it comes from, or 0 for the calling thread's own context */
} kerntap_launch;

/** The launches of a graph, which are issued together again and again. */
typedef struct kerntap_replay {
  uint64_t version; /* two replays have the same only if their nodes are the same */
  /* A node's `deps` say how many nodes before it they are, and a 0 stands for the replay's own. Its
   * `host_ns` is unused, and its kernel is neither 0 nor KERNTAP_FILTERED_KERNEL. */
  const kerntap_launch* nodes;
  size_t node_count;
  int64_t host_ns;
  const uint64_t* deps;
  size_t dep_count;
} kerntap_replay;

typedef struct kerntap_source_line {
  const char* function;
  const char* file;
  uint32_t line;
} kerntap_source_line;

/** What a framework says of the operators that the calling thread is in: the outermost one, which
 * the program called, and the innermost. What it does not know is null. */
typedef struct kerntap_operators {
  const char* name;
  const char* inner_name;
  const char* tensors;
  const char* inner_tensors;
} kerntap_operators;

typedef struct kerntap_framework {
  /* The operator whose code holds an address, or null. It is asked once for each new stack. */
  const char* (*operator_at)(uintptr_t address);
  /* The first is asked at every launch, for a hash of all that the second would say. It returns 0
   * if it knows of no operator. */
  uint64_t (*hash_operators)(void);
  void (*describe_operators)(kerntap_operators* operators);
  /* If not, the stack may hold further operators inside those that it describes. */
  int describes_all;
} kerntap_framework;

/** A step of a framework that a tap sees begin and end, such as a node of a backward pass. It is
 * the operator of the launches inside it. The tap may change it while it is open. */
typedef struct kerntap_operation {
  const char* name;
  const char* inner_name; /* it may be null */
  /* If it calls a Python method of a class whose name ends like this, it takes that class's name.
   * Launches from any other Python code that it calls back keep their own operator. It may be null.
   */
  const char* class_suffix;
  uint32_t cause; /* from kerntap_recorder_current_cause, or 0 */
  /* The recorder's own. */
  const char* python_frame;
  int has_class_name;
  struct kerntap_operation* outer;
} kerntap_operation;

/** Facts that one tap states of a launch which another tap records. */
typedef struct kerntap_label {
  size_t fact_count;
  kerntap_fact facts[16];
} kerntap_label;

/** A tap around a library that sends its work to the program's streams, as NCCL does. The tap that
 * records the launches asks it what each one carries. A stream is the driver's handle, a device is
 * the driver's number, and `symbol` is the kernel's, or null for a copy or a fill. */
typedef struct kerntap_labeller {
  /* Returns whether it has filled in a label. It is asked at every launch. */
  int (*label)(const void* stream, uint32_t device, const char* symbol, kerntap_label* label);
  /* The same for work that goes into a graph. It returns a ticket for `replay`, or 0. */
  uint32_t (*capture)(const void* stream, const char* symbol);
  /* It is called for each ticket of a graph, in their order, before a replay's launches. */
  void (*replay)(uint32_t ticket, kerntap_label* label);
} kerntap_labeller;

typedef struct kerntap_outcome {
  uint64_t launch;
  const char* error; /* null if the launch succeeded */
  /* On the device's clock. A zero end means untimed; a zero queued time means no queue times. */
  int64_t queued_ns;
  int64_t submitted_ns;
  int64_t start_ns;
  int64_t end_ns;
  const kerntap_fact* facts;
  size_t fact_count;
} kerntap_outcome;

typedef struct kerntap_build {
  kerntap_backend backend;
  int64_t begin_ns;
  int64_t end_ns;
  const char* function;
  const char* options;
  const char* source;
  const char* error; /* null if the build succeeded */
  const char* log;
  /* Who asked for it, if that is not the calling thread. With a `tid` of 0, both are its own. */
  uint64_t tid;
  uint32_t context; /* from kerntap_recorder_call_context */
} kerntap_build;

typedef struct kerntap_allocation {
  kerntap_memory_kind kind;
  uint32_t device; /* from kerntap_recorder_device */
  uint64_t address;
  uint64_t bytes;
  uint64_t owner;  /* what frees it by ending, such as a context; or 0 */
  uint64_t parent; /* see AllocationRecord, as for `origin` */
  uint64_t origin;
  /* The trace does not store these two. They are kept for kerntap_recorder_list_allocations. */
  kerntap_backend backend;
  int is_mapping; /* whether an array may go on in a mapping that directly follows this one */
} kerntap_allocation;

/** Names a device for code that cannot know its id, such as a framework's tap. */
typedef struct kerntap_pool {
  kerntap_backend backend;
  uint32_t device_index;
} kerntap_pool;

typedef struct kerntap_refusal {
  kerntap_refuser refuser;
  const char* function; /* the driver's function that failed, or null */
  uint32_t device;      /* from kerntap_recorder_device, or 0 if `pool` names it */
  kerntap_pool pool;
  kerntap_memory_kind kind;
  uint64_t bytes; /* 0 if that is unknown */
  /* Values that may be the handles of memory objects. The sizes of those that are add to `bytes`.
   */
  const uint64_t* objects;
  size_t object_count;
} kerntap_refusal;

/** The kernel id of one that the user asked to leave out. Its launches are only counted. */
#define KERNTAP_FILTERED_KERNEL UINT32_MAX

/** Whether this process was asked to record. If not, the other functions do nothing. */
int kerntap_recorder_enabled(void);

/** The path of the process's file. A probe's own files have names that begin with it. */
const char* kerntap_recorder_file_path(void);

/** The host's clock, which every `host_ns` is on. */
int64_t kerntap_recorder_now_ns(void);

/** A number for a device clock that no other in the process has. */
uint32_t kerntap_recorder_new_clock(void);

/** Relates a device clock to the host's; see ClockPairRecord. */
void kerntap_recorder_clock_pair(uint32_t clock, int64_t device_ns, int64_t host_ns,
                                 int host_is_early);

/** These return an id, the same for the same contents, or 0 on failure. */
uint32_t kerntap_recorder_device(const kerntap_device* device);
uint32_t kerntap_recorder_kernel(const kerntap_kernel* kernel);
uint32_t kerntap_recorder_text(const char* text);
uint32_t kerntap_recorder_blob(const void* bytes, size_t size);

/** The same for a stack of symbolic frames, innermost first. It is a KERNTAP_FACT_STACK. */
uint32_t kerntap_recorder_stack(const kerntap_source_line* lines, size_t count);

/** The same for the facts that say where launches come from, such as their stack. */
uint32_t kerntap_recorder_context(const kerntap_fact* facts, size_t count);

/** The context that a launch of the calling thread would get now, for one that is written later. */
uint32_t kerntap_recorder_current_context(void);

/** The context that the calling thread's last launch or graph replay was given, or 0. */
uint32_t kerntap_recorder_last_context(void);

/** Calls `visit` for each Python frame of a context, innermost first. The recorder remembers the
 * frames only in a process that captures launches. */
void kerntap_recorder_list_lines(uint32_t context,
                                 void (*visit)(const kerntap_source_line* line, void* user),
                                 void* user);

/** The same as kerntap_recorder_current_context, for a host call. Those are few, so in a process
 * without Python they get a native stack even if launches do not. */
uint32_t kerntap_recorder_call_context(void);

/** The calling thread's stack, as the cause of an operation that is still to come. The launches of
 * that operation get these frames inside their own thread's, as if it had been called from here. */
uint32_t kerntap_recorder_current_cause(void);

/** Has a framework name the operators of all later launches. The struct must last for ever. */
void kerntap_recorder_set_framework(const kerntap_framework* framework);

/** The struct must last for ever. The second function returns null until one has been set. */
void kerntap_recorder_set_labeller(const kerntap_labeller* labeller);
const kerntap_labeller* kerntap_recorder_labeller(void);

/** An operation must end on its own thread, and stay at its address until then. */
void kerntap_recorder_operation_begin(kerntap_operation* operation);
void kerntap_recorder_operation_end(const kerntap_operation* operation);

/** The key for the facts of a new attribute. Its name becomes a column of `log`, SQLite and Python,
 * with no change to them. `unit` is "ns", "bytes", another word, or null. Ask once:
 *
 *     static const auto key = kerntap_recorder_attribute("priority", KERNTAP_ATTRIBUTE_SIGNED,
 * nullptr); facts.add(key, priority); */
kerntap_fact_key kerntap_recorder_attribute(const char* name, kerntap_attribute_type type,
                                            const char* unit);

/** Whether launches are being recorded. They are not in a pause, or with `--level 0`. */
int kerntap_recorder_takes_launches(void);

/** Whether launches are to get their times on the device. In light mode they are only while
 * `kerntap time` asks for them. A launch that gets none states KERNTAP_FACT_UNTIMED. */
int kerntap_recorder_wants_times(void);

/** Whether a tap is to mark a library's call as a device work. A work's sizes and flops are of
 * use only beside its times, so light mode does without it. But it keeps the works while any graph
 * is being captured, since that graph may be timed later. The second function says that a capture
 * has begun (1) or ended (-1). */
int kerntap_recorder_wants_works(void);
void kerntap_recorder_count_captures(int change);

/** Writes a launch and returns its id, or 0 if it was left out or lost. */
uint64_t kerntap_recorder_launch(const kerntap_launch* launch);

/** Writes a launch for each node, of which there is at least one. It returns the first one's id, or
 * 0 if they were left out or lost. The others have the ids after that. */
uint64_t kerntap_recorder_replay(const kerntap_replay* replay);

/** Writes how a launch ended. Launch 0 is ignored. */
void kerntap_recorder_outcome(const kerntap_outcome* outcome);

/** Writes that a launch, and all before it on its stream, have finished. Launch 0 is ignored. */
void kerntap_recorder_finished(uint64_t launch);

/** Notes that a driver has answered a poll with "not finished", so the program is waiting. */
void kerntap_recorder_unready_poll(int64_t time_ns);

/** Writes that a device has faulted. `function` is the call that said so, or null. */
void kerntap_recorder_fault(kerntap_backend backend, const char* error, const char* function);

/** The process's ProgressPage, which is made at the first call. Null, with errno, on failure. A
 * stream is to have at most `spacing` launches between two markers. */
void* kerntap_recorder_progress_page(uint32_t spacing);

/** These take a lock, and record in a pause too. The second frees the allocations that begin in a
 * range, and the third those of an owner. */
void kerntap_recorder_allocate(const kerntap_allocation* allocation);
void kerntap_recorder_free(uint64_t address, uint64_t bytes);
void kerntap_recorder_free_owned(uint64_t owner);

/** A free is written before the driver's call, since another thread may be given the address before
 * that returns. If the driver then refuses, what this thread began to free is live again. */
void kerntap_recorder_free_begin(uint64_t address, uint64_t bytes);
void kerntap_recorder_free_end(int refused);

/** A framework's pool has handed a block to the calling thread, or has taken one back. These are
 * cheap enough for every tensor, because the recorder only keeps sums by context. */
void kerntap_recorder_pool_take(kerntap_pool pool, uint64_t address, uint64_t bytes);
void kerntap_recorder_pool_return(kerntap_pool pool, uint64_t address, uint64_t bytes);

/** These call `visit` for each allocation that is live, and for each block that a pool has handed
 * out. An allocation lacks its device, owner and parent, and a block has only an address and bytes.
 */
typedef void (*kerntap_allocation_visitor)(const kerntap_allocation* allocation, void* user);
void kerntap_recorder_list_allocations(kerntap_allocation_visitor visit, void* user);
void kerntap_recorder_list_pool_blocks(kerntap_allocation_visitor visit, void* user);

/** Writes that the calling thread was refused memory, and who holds the pools' memory now. */
void kerntap_recorder_refusal(const kerntap_refusal* refusal);

/** Writes how much of a device's memory is free, as its driver has just said. */
void kerntap_recorder_free_memory(uint32_t device, uint64_t bytes);

/** Opens a range over this thread's launches and returns its id, or 0 if it was lost. */
uint64_t kerntap_recorder_range_begin(const char* name);

/** Closes a range, from any thread. Range 0 is ignored. */
void kerntap_recorder_range_end(uint64_t range);

/** A mark around a library's call, on the calling thread: a CPU launch or device work. The launch
 * gives its kernel, further facts and arguments. No number in `facts` may be negative. */
kerntap_mark kerntap_recorder_call_begin(kerntap_mark_kind kind, const kerntap_launch* launch,
                                         const kerntap_facts* facts);

/** The same for other time that the calling thread spends, such as a wait. The kind of the span's
 * kernel says what it is. It begins now, and takes no launch's id. The result is 0 if it is not
 * recorded. */
kerntap_mark kerntap_recorder_span_begin(const kerntap_launch* span);

/** Writes such a span after the fact, from its `host_ns` to `end_ns`. A thread's records are in
 * order of time, so the span is cut short if the thread has recorded anything since it began. */
void kerntap_recorder_span(const kerntap_launch* span, int64_t end_ns, const char* error);

/** The `context` of a span that is to have none. */
#define KERNTAP_NO_CONTEXT UINT32_MAX

/** Ends either. `error` is null if the call succeeded. */
void kerntap_recorder_call_end(kerntap_mark call, const char* error);

/** Ends one that was left by a jump or an exception. */
void kerntap_recorder_call_abandon(kerntap_mark call);

/** Counts one call of `kernel` and its flops, in place of a launch. It takes no lock and reads no
 * clock. It does nothing while the recorder takes no launches. */
#define KERNTAP_UNKNOWN_FLOPS UINT64_MAX
void kerntap_recorder_count_call(uint32_t kernel, uint64_t flops);

/** A team is the threads of a parallel region or of a backward pass. Its workers' launches lie
 * inside the marks, ranges and frames of the thread that began the region. That thread calls the
 * first and the last of these around the region, and each thread of the team calls the second as it
 * starts. A worker stays in the team until it joins another, because it may still run tasks after
 * its part of the region has returned.
 *
 * The first returns null if the process has nothing to pass on. Then the others are not needed. */
typedef struct kerntap_team kerntap_team;
kerntap_team* kerntap_recorder_team_begin(void);
void kerntap_recorder_team_join(kerntap_team* team);
void kerntap_recorder_team_end(kerntap_team* team);

/** The KERNTAP_FACT_CAPTURED_WORK of a graph's node that this thread is adding, or 0 for none. */
uint64_t kerntap_recorder_capture_work(void);

/** The size of a dump buffer's records, in its units; and an epoch that no other buffer has. */
uint32_t kerntap_recorder_dump_capacity(void);
uint32_t kerntap_recorder_new_dump_epoch(void);

/** Memory for a dump buffer that lies in the trace, and is never freed. Null on failure. */
void* kerntap_recorder_dump_buffer(size_t bytes);

/** Copies a buffer's whole records from position `from` on, and returns the position after them.
 * With `past_gaps` it goes on past those that are not whole. */
uint32_t kerntap_recorder_dumps(const void* records, uint32_t units, uint32_t epoch, uint32_t from,
                                int past_gaps);

/** See DumpTicketRecord and DumpGridRecord. */
void kerntap_recorder_dump_ticket(uint32_t ticket, uint64_t launch);
void kerntap_recorder_dump_grid(uint64_t launch, uint64_t grid_id);

/** While a kernel runtime is compiling on this thread, this is the `begin_ns` of the build record
 * that will stand for that compile. Otherwise it is 0. */
int64_t kerntap_recorder_compile_ns(void);

void kerntap_recorder_build(const kerntap_build* build);
void kerntap_recorder_note(kerntap_backend backend, kerntap_note_code code, const char* detail);
void kerntap_recorder_count(kerntap_counter counter, uint64_t amount);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */
