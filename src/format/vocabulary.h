/* The numbers that a trace stores. They are part of the format: add to them, never renumber.
 * This header is C, because the recorder's C interface takes the same values. */
#pragma once

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

/** The API that a launch went through. */
typedef enum kerntap_backend {
  KERNTAP_BACKEND_CPU = 0,
  KERNTAP_BACKEND_CUDA = 1,
  KERNTAP_BACKEND_OPENCL = 2
} kerntap_backend;

/** What a launch does. */
typedef enum kerntap_kind {
  KERNTAP_KIND_KERNEL = 0,
  KERNTAP_KIND_COPY = 1,
  KERNTAP_KIND_FILL = 2,
  /* No launch has the rest. They are the other kinds of span, which is time spent on the host. */
  KERNTAP_KIND_WORK = 3,
  KERNTAP_KIND_RANGE = 4,
  KERNTAP_KIND_COMPILE = 5,
  KERNTAP_KIND_WAIT = 6,
  KERNTAP_KIND_ALLOCATION = 7,
  KERNTAP_KIND_COLLECTIVE = 8,
  KERNTAP_KIND_BLOCKING_COPY = 9, /* the copy's own launch is issued inside it */
  KERNTAP_KIND_LOAD = 10,         /* the driver loads code, or prepares a graph */
  KERNTAP_KIND_SLOW_LAUNCH = 11,  /* the call that issued the launch before it was slow to return */
  KERNTAP_KIND_DRIVER = 12,       /* any other call of a driver that was slow */
  KERNTAP_KIND_OVERHEAD = 13      /* kerntap itself held the thread up */
} kerntap_kind;

/** The values of KERNTAP_FACT_DIRECTION. */
typedef enum kerntap_direction {
  KERNTAP_DIRECTION_UNKNOWN = 0,
  KERNTAP_DIRECTION_HOST_TO_DEVICE = 1,
  KERNTAP_DIRECTION_DEVICE_TO_HOST = 2,
  KERNTAP_DIRECTION_DEVICE_TO_DEVICE = 3,
  KERNTAP_DIRECTION_HOST_TO_HOST = 4,
  KERNTAP_DIRECTION_PEER_TO_PEER = 5,
  KERNTAP_DIRECTION_MAP = 6,
  KERNTAP_DIRECTION_UNMAP = 7,
  KERNTAP_DIRECTION_MIGRATE = 8
} kerntap_direction;

/** What the 64 bits of a named attribute's value are. */
typedef enum kerntap_attribute_type {
  KERNTAP_ATTRIBUTE_UNSIGNED = 0,
  KERNTAP_ATTRIBUTE_SIGNED = 1,
  KERNTAP_ATTRIBUTE_REAL = 2, /* the bits of a double */
  KERNTAP_ATTRIBUTE_FLAG = 3,
  KERNTAP_ATTRIBUTE_TEXT = 4, /* a text's id in the catalog */
  KERNTAP_ATTRIBUTE_BLOB = 5  /* a blob's id in the catalog */
} kerntap_attribute_type;

/** A fact is the value of an attribute: a key and 64 bits. A kernel, a context, a launch and an
 * outcome can each state any fact, and the later statement wins.
 *
 * The format itself fixes the meaning of the keys below. A key that ends in _X is followed by those
 * of Y and Z. A new attribute needs no number here: kerntap_recorder_attribute gives it a key, and
 * writes its name, type and unit into the trace. */
typedef enum kerntap_fact_key {
  KERNTAP_FACT_DEVICE = 0, /* a device's id in the catalog */
  KERNTAP_FACT_STREAM = 1, /* the number of a CUDA stream or an OpenCL queue */
  KERNTAP_FACT_BYTES = 2,
  KERNTAP_FACT_DIRECTION = 3,
  KERNTAP_FACT_GRID_X = 4,  /* CUDA's grid, in blocks; OpenCL's global size */
  KERNTAP_FACT_BLOCK_X = 7, /* CUDA's block; OpenCL's local size */
  KERNTAP_FACT_CLUSTER_X = 10,
  KERNTAP_FACT_OFFSET_X = 13,
  KERNTAP_FACT_REQUIRED_GROUP_X = 16,
  KERNTAP_FACT_STATIC_SHARED_BYTES = 19,
  KERNTAP_FACT_DYNAMIC_SHARED_BYTES = 20,
  KERNTAP_FACT_GROUP_MEMORY_BYTES = 21, /* OpenCL's local memory, arguments included */
  KERNTAP_FACT_PRIVATE_BYTES = 22,      /* CUDA's local memory; OpenCL's private memory */
  KERNTAP_FACT_REGISTERS = 23,
  KERNTAP_FACT_MAX_GROUP_SIZE = 24,
  KERNTAP_FACT_PREFERRED_MULTIPLE = 25,
  KERNTAP_FACT_OUT_OF_ORDER = 26, /* 1 on an out-of-order queue */
  KERNTAP_FACT_GRAPH = 27,        /* the number of the graph that was replayed */
  KERNTAP_FACT_SEEN_LATE = 28, /* 1 if no host call issued it: host time and thread are unknown */
  KERNTAP_FACT_NO_ARGS = 29,   /* 1 if the arguments could not be read */
  KERNTAP_FACT_GROUP = 30,     /* a text's id in the catalog, as are the next two */
  KERNTAP_FACT_LIBRARY = 31,
  KERNTAP_FACT_TYPES = 32,
  KERNTAP_FACT_TRANSPOSES = 33, /* a letter for each operand, from the lowest byte up */
  KERNTAP_FACT_BATCH = 34,
  KERNTAP_FACT_STACK = 35,         /* a stack's id in the catalog */
  KERNTAP_FACT_CAPTURED_WORK = 36, /* the id of the work that a graph's node was captured in */
  KERNTAP_FACT_RACED = 37, /* 1 if another thread was issuing to its stream at that moment */
  KERNTAP_FACT_FAILED_ON_DEVICE = 38, /* 1 if the driver took it, and it failed there */
  KERNTAP_FACT_BEHIND_UNSEEN =
      39, /* 1 if its stream or graph has work before it that is no launch */
  /* A unit is a CUDA multiprocessor or an OpenCL compute unit. */
  KERNTAP_FACT_WARP_BLOCKS = 40, /* how many blocks of one warp the driver fits on a unit */
  KERNTAP_FACT_CARVEOUT = 41,    /* the percentage of a unit's shared memory that was asked for */
  KERNTAP_FACT_PAGEABLE = 42,    /* 1 if a copy's host memory is not pinned */
  /* A device's. */
  KERNTAP_FACT_UNITS = 43,
  KERNTAP_FACT_CAPABILITY_MAJOR = 44,
  KERNTAP_FACT_CAPABILITY_MINOR = 45,
  KERNTAP_FACT_WARP_SIZE = 46,
  KERNTAP_FACT_UNIT_THREADS = 47,
  KERNTAP_FACT_UNIT_BLOCKS = 48,
  KERNTAP_FACT_UNIT_REGISTERS = 49,
  KERNTAP_FACT_UNIT_SHARED_BYTES = 50,
  KERNTAP_FACT_RESERVED_SHARED_BYTES = 51, /* what the system adds to each block's */
  KERNTAP_FACT_CLOCK_KHZ = 52,
  KERNTAP_FACT_MEMORY_CLOCK_KHZ = 53,
  KERNTAP_FACT_MEMORY_BUS_BITS = 54,
  KERNTAP_FACT_DOUBLE_SLOWDOWN = 55, /* the rate of single precision over that of double */
  /* A fused kernel's. */
  KERNTAP_FACT_EXPRESSION = 56, /* a text's id in the catalog */
  KERNTAP_FACT_HEIGHT = 57,
  KERNTAP_FACT_CUT = 58, /* a kerntap_cut */
  /* These belong to a kernel whose code the program built or loaded at run time. */
  KERNTAP_FACT_CODE = 59,     /* a hash of that code, which is the same in every run */
  KERNTAP_FACT_BUILD_NS = 60, /* when the compile that made it began */
  /* These belong to a compile. */
  KERNTAP_FACT_OPTIONS = 61, /* a text's id in the catalog, as is the next */
  KERNTAP_FACT_KERNEL_NAMES = 62,
  KERNTAP_FACT_SOURCE = 63, /* a blob's id in the catalog, as is the next */
  KERNTAP_FACT_LOG = 64,
  KERNTAP_FACT_CACHE_USE = 65, /* a kerntap_cache_use */
  KERNTAP_FACT_DEVICE_INDEX = 66,
  /* These belong to a context, and are the ids of texts. The first is the framework's operator as
   * the program called it, such as aten::linear, or the node of a backward pass. The second is the
   * innermost operator inside that one, such as aten::addmm. */
  KERNTAP_FACT_OPERATOR = 67,
  KERNTAP_FACT_INNER_OPERATOR = 68,
  KERNTAP_FACT_MEMORY_BYTES = 69, /* how much memory a device has */
  KERNTAP_FACT_UNTIMED = 70,      /* 1 if a launch gets no outcome unless it fails */
  /* These belong to a call of a collective. format/collectives.hpp explains them. */
  KERNTAP_FACT_COLLECTIVE_GROUP = 80,
  KERNTAP_FACT_COLLECTIVE_FLAGS = 81,
  /* The keys of named attributes lie above the first of these, which itself means nothing. */
  KERNTAP_FACT_FIRST_NAMED = 96,
  KERNTAP_FACT_LAST_NAMED = 0x7fffffff
} kerntap_fact_key;

/** The bits that say how a device behaves. */
typedef enum kerntap_device_trait {
  KERNTAP_TRAIT_ON_HOST = 1, /* it runs kernels on the process's own threads */
  KERNTAP_TRAIT_PROMPT = 2,  /* its driver tells of each end before it starts what waits for that */
  KERNTAP_TRAIT_MARKED = 4,  /* its in-order queues have a progress marker for every 64 launches */
  KERNTAP_TRAIT_PINPOINTED = 8 /* they have one between any two calls */
} kerntap_device_trait;

/** How an argument was passed. */
typedef enum kerntap_arg_form {
  KERNTAP_ARG_VALUE = 0,     /* its bytes follow */
  KERNTAP_ARG_POINTER = 1,   /* its bytes follow, and are known to be an address */
  KERNTAP_ARG_LOCAL = 2,     /* a size of OpenCL local memory, with no bytes */
  KERNTAP_ARG_UNSET = 3,     /* the program never set it */
  KERNTAP_ARG_TRUNCATED = 4, /* past the limit on argument bytes: only its size is kept */
  KERNTAP_ARG_PACKED = 5     /* the bytes of all the kernel's parameters follow, with no padding */
} kerntap_arg_form;

/** The counters in a file's header. */
typedef enum kerntap_counter {
  KERNTAP_COUNTER_LOST_LAUNCHES = 0,
  KERNTAP_COUNTER_LOST_OUTCOMES = 1,
  KERNTAP_COUNTER_LOST_RANGES = 2,
  KERNTAP_COUNTER_LOST_CATALOG = 3,   /* devices, kernels, builds, notes and clock pairs */
  KERNTAP_COUNTER_DRIVER_DROPPED = 4, /* records that the vendor's library says it dropped */
  KERNTAP_COUNTER_FILTERED = 5,       /* launches left out on request; no loss */
  KERNTAP_COUNTER_PAUSES = 6,
  /* The program's mistakes in marking. */
  KERNTAP_COUNTER_UNMATCHED_ENDS = 7,
  KERNTAP_COUNTER_NULL_NAMES = 8,
  KERNTAP_COUNTER_BAD_NUMBERS = 9, /* negative, infinite or not a number */
  KERNTAP_COUNTER_TOO_DEEP = 10,
  KERNTAP_COUNTER_LOST_MEMORY = 11, /* allocations and frees */
  KERNTAP_COUNTER_OVERWRITTEN = 12, /* launches that made room for newer ones; no loss */
  KERNTAP_COUNTER_OPEN_GATES = 13, /* OpenCL's user events that have no status yet; it also falls */
  KERNTAP_COUNTER_UNSEEN_WORK =
      14,                         /* calls whose device work was not recorded when it was issued */
  KERNTAP_COUNTER_CALLBACKS = 15, /* of the program's, which OpenCL may run on its own threads */
  /* One thread's call is one dump. */
  KERNTAP_COUNTER_LOST_DUMPS = 16,        /* the file had no room */
  KERNTAP_COUNTER_DUMPS_PAST_BUFFER = 17, /* the kernel's buffer had none */
  KERNTAP_COUNTER_UNREAD_DUMPS = 18, /* launches whose dumps are still on a device; it also falls */
  KERNTAP_COUNTER_LOST_EVENTS = 19,  /* a runtime's cache hits and pool events */
  KERNTAP_COUNTER_LOST_HOST_CALLS = 20,
  KERNTAP_COUNTER_COUNT = 21
} kerntap_counter;

/** What a tap has to say about itself. The note's detail names the library or function. */
typedef enum kerntap_note_code {
  KERNTAP_NOTE_ATTACHED = 0,
  KERNTAP_NOTE_NO_LIBRARY = 1,  /* the vendor's tracing library was not found */
  KERNTAP_NOTE_CALL_FAILED = 2, /* it refused to start */
  KERNTAP_NOTE_GAVE_WAY = 3,    /* the program started a profiler of its own */
  KERNTAP_NOTE_NO_TIMES = 4,    /* a queue could not be profiled */
  KERNTAP_NOTE_NOT_TAPPED = 5,  /* a program or library could not take the BLAS tap */
  KERNTAP_NOTE_NO_MARKERS = 6,  /* progress markers could not be issued */
  KERNTAP_NOTE_NO_DUMPS = 7,    /* a kernel ran without its dump buffer */
  /* Kernels may launch others from the device, and those are not recorded. */
  KERNTAP_NOTE_DEVICE_LAUNCHES = 8,
  KERNTAP_NOTE_NO_PYTHON_LINES = 9, /* the process has an interpreter that kerntap does not know */
  KERNTAP_NOTE_NO_SHAPES = 10,      /* --shapes met a version of PyTorch that it does not know */
  /* Launches go on being recorded, but without the times that were asked for. The detail is a
   * clause that says why. */
  KERNTAP_NOTE_UNTIMED = 11
} kerntap_note_code;

/** What an allocation is. The first four are on a device, and count towards its peak. */
typedef enum kerntap_memory_kind {
  KERNTAP_MEMORY_DEVICE = 0,
  KERNTAP_MEMORY_MANAGED = 1,
  KERNTAP_MEMORY_SVM = 2,
  KERNTAP_MEMORY_OBJECT = 3,     /* an OpenCL buffer or image, whose address is its handle */
  KERNTAP_MEMORY_SUB_OBJECT = 4, /* a part of one */
  KERNTAP_MEMORY_HOST = 5,       /* pinned or registered */
  KERNTAP_MEMORY_BORROWED = 6 /* a module's global, a graph's own, or another process's or API's */
} kerntap_memory_kind;

/** Who refused an allocation. */
typedef enum kerntap_refuser {
  KERNTAP_REFUSER_RUNTIME = 0, /* kerntap's own */
  KERNTAP_REFUSER_DRIVER = 1,
  KERNTAP_REFUSER_FIRST_USE = 2, /* a driver that allocates only when a command uses the memory */
  KERNTAP_REFUSER_PYTORCH = 3
} kerntap_refuser;

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */
