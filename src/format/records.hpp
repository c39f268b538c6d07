// Every record and list item, with its fields in stored order. The writer and the reader both go
// through `fields`. A record is its kind, its size and its fields; new fields go at the end.
//
// A `_delta` is relative to the same field of the previous record in the chunk that has one, and
// to zero at the start of a chunk. A list is a string that holds items.
#pragma once

#include <cstdint>
#include <string_view>

namespace kerntap::format {

enum class RecordKind : uint8_t {
  // The catalog lane.
  kDevice = 1,
  kKernel = 2,
  kClockPair = 3,
  kNote = 5,
  kText = 6,
  kModule = 7,
  kStack = 8,
  kCapturedWork = 9,
  kFault = 10,
  kAttribute = 11,
  kContext = 12,
  kSourceLine = 13,
  kBlob = 14,
  // An issue lane.
  kThread = 16,
  kDescription = 17,
  kSpanBegin = 21,
  kSpanEnd = 22,
  kShortBegin = 23,
  kStillOpen = 24,
  kArguments = 25,
  kLaunch = 26,
  kCatalogEntry = 27,
  kGraphNode = 28,
  kReplay = 29,
  // An outcome lane.
  kOutcome = 32,
  kFinished = 33,
  kShortOutcome = 34,
  // The memory lane.
  kAllocation = 48,
  kFree = 49,
  kEvent = 50,
  kPoolUse = 51,
  kPoolHolders = 52,
  kFreeMemory = 53,
  kRestated = 54,
  // The dump lane.
  kDumps = 64,
  kDumpTicket = 65,
  kDumpGrid = 66,
  // The blob lane.
  kBlobPiece = 80,
  // See format/format1.hpp.
  kVersion1Build = 4,
  kVersion1Launch = 18,
  kVersion1RangeBegin = 19,
  kVersion1RangeEnd = 20,
};

/// A definition, such as a kernel or a text, gets an id with this bit once the catalog has had its
/// share of the file. It is then written into each run of chunks that uses it, and goes with them.
inline constexpr uint32_t kTransientId = uint32_t{1} << 30;

struct FactItem {
  uint64_t key = 0;
  uint64_t value = 0;
  void fields(auto&& io) { io(key, value); }
};

struct ParameterItem {
  std::string_view name;
  std::string_view type;
  uint64_t size = 0;
  void fields(auto&& io) { io(name, type, size); }
};

struct DependencyItem {
  int64_t distance = 0;  ///< The launch's id minus that of the one it waits for.
  void fields(auto&& io) { io(distance); }
};

/// A native frame is a module and an address inside the call instruction, as the module's file
/// numbers it. A symbolic frame has the module 0, and the id of a SourceLineRecord as its address.
struct FrameItem {
  uint64_t module = 0;
  uint64_t address = 0;
  void fields(auto&& io) { io(module, address); }
};

/// The least that the blocks of one context took of a pool, and how many blocks that was.
struct HolderItem {
  uint64_t context = 0;
  uint64_t bytes = 0;
  uint64_t count = 0;
  void fields(auto&& io) { io(context, bytes, count); }
};

/// What a mark states. The low bits of `flags` say which of the five it does.
struct Amounts {
  static constexpr uint64_t kM = 1;
  static constexpr uint64_t kN = 2;
  static constexpr uint64_t kK = 4;
  static constexpr uint64_t kFlops = 8;
  static constexpr uint64_t kBytes = 16;
  static constexpr uint64_t kAll = 31;
  /// `flops` holds the bits of a double, and not a whole number. The two bits below are a record's.
  static constexpr uint64_t kFlopsAreBits = 128;

  uint64_t flags = 0;
  uint64_t m = 0;
  uint64_t n = 0;
  uint64_t k = 0;
  uint64_t flops = 0;
  uint64_t bytes = 0;

  /// Replaces those that `late` states.
  void restate(const Amounts& late) {
    m = late.has(kM) ? late.m : m;
    n = late.has(kN) ? late.n : n;
    k = late.has(kK) ? late.k : k;
    bytes = late.has(kBytes) ? late.bytes : bytes;
    flops = late.has(kFlops) ? late.flops : flops;
    flags &= late.has(kFlops) ? ~kFlopsAreBits : flags;
    flags |= late.flags & (kAll | kFlopsAreBits);
  }

  [[nodiscard]] bool has(uint64_t flag) const { return (flags & flag) != 0; }
};

struct DeviceRecord {
  static constexpr RecordKind kKind = RecordKind::kDevice;
  uint64_t id = 0;
  uint64_t backend = 0;
  uint64_t index = 0;
  uint64_t clock = 0;  ///< Whose ClockPairRecords convert this device's times.
  std::string_view name;
  std::string_view identity;  ///< Equal in all processes of a host that use this device.
  uint64_t traits = 0;
  std::string_view facts;
  void fields(auto&& io) { io(id, backend, index, clock, name, identity, traits, facts); }
};

/// A kernel, the API function behind a copy or a fill, or the name and group of a mark.
struct KernelRecord {
  static constexpr RecordKind kKind = RecordKind::kKernel;
  uint64_t id = 0;
  uint64_t backend = 0;
  uint64_t kind = 0;
  std::string_view symbol;
  std::string_view facts;
  std::string_view parameters;
  void fields(auto&& io) { io(id, backend, kind, symbol, facts, parameters); }
};

struct ClockPairRecord {
  static constexpr RecordKind kKind = RecordKind::kClockPair;
  uint64_t clock = 0;
  int64_t device_ns = 0;
  int64_t host_ns = 0;
  uint64_t host_is_early = 0;  ///< 1 if the host's clock was read an unknown while before.
  void fields(auto&& io) { io(clock, device_ns, host_ns, host_is_early); }
};

/// Says what the facts with the key KERNTAP_FACT_FIRST_NAMED + `id` mean.
struct AttributeRecord {
  static constexpr RecordKind kKind = RecordKind::kAttribute;
  uint64_t id = 0;
  std::string_view name;
  uint64_t type = 0;  ///< A kerntap_attribute_type.
  std::string_view unit;
  void fields(auto&& io) { io(id, name, type, unit); }
};

/// The facts that say where a launch or a span comes from, such as its call stack.
struct ContextRecord {
  static constexpr RecordKind kKind = RecordKind::kContext;
  uint64_t id = 0;
  std::string_view facts;
  void fields(auto&& io) { io(id, facts); }
};

/// A frame of a stack that needs no debug information, such as one of an interpreter.
struct SourceLineRecord {
  static constexpr RecordKind kKind = RecordKind::kSourceLine;
  uint64_t id = 0;
  std::string_view function;
  std::string_view file;
  uint64_t line = 0;
  void fields(auto&& io) { io(id, function, file, line); }
};

/// A large value. Its pieces follow one another in the blob lane.
struct BlobRecord {
  static constexpr RecordKind kKind = RecordKind::kBlob;
  uint64_t id = 0;
  uint64_t bytes = 0;
  uint64_t chunk = 0;   ///< The sequence number of the chunk that has the first piece.
  uint64_t offset = 0;  ///< Where that piece is among the chunk's records.
  void fields(auto&& io) { io(id, bytes, chunk, offset); }
};

struct BlobPieceRecord {
  static constexpr RecordKind kKind = RecordKind::kBlobPiece;
  uint64_t id = 0;
  std::string_view bytes;
  void fields(auto&& io) { io(id, bytes); }
};

struct NoteRecord {
  static constexpr RecordKind kKind = RecordKind::kNote;
  uint64_t backend = 0;
  uint64_t code = 0;
  int64_t time_ns = 0;
  std::string_view detail;
  void fields(auto&& io) { io(backend, code, time_ns, detail); }
};

/// Text that facts refer to.
struct TextRecord {
  static constexpr RecordKind kKind = RecordKind::kText;
  uint64_t id = 0;
  std::string_view text;
  void fields(auto&& io) { io(id, text); }
};

/// The program or a shared library, as call stacks refer to it.
struct ModuleRecord {
  static constexpr RecordKind kKind = RecordKind::kModule;
  uint64_t id = 0;
  std::string_view path;
  std::string_view build_id;
  void fields(auto&& io) { io(id, path, build_id); }
};

struct StackRecord {
  static constexpr RecordKind kKind = RecordKind::kStack;
  uint64_t id = 0;
  std::string_view frames;  ///< Innermost first.
  void fields(auto&& io) { io(id, frames); }
};

/// A mark of device work inside which a graph's nodes were captured. It is written at its end.
struct CapturedWorkRecord {
  static constexpr RecordKind kKind = RecordKind::kCapturedWork;
  uint64_t id = 0;
  uint64_t outer = 0;  ///< The work around it, which has a lower id; or 0.
  uint64_t kernel = 0;
  Amounts stated;
  std::string_view facts;
  void fields(auto&& io) {
    io(id, outer, kernel, stated.flags, stated.m, stated.n, stated.k, stated.flops, stated.bytes,
       facts);
  }
};

/// The first time that a driver said its device had faulted.
struct FaultRecord {
  static constexpr RecordKind kKind = RecordKind::kFault;
  uint64_t backend = 0;
  int64_t time_ns = 0;
  std::string_view error;
  std::string_view function;  ///< The call that returned it, if one did.
  void fields(auto&& io) { io(backend, time_ns, error, function); }
};

/// Names the thread of the records that follow. Every chunk of an issue lane starts with one.
struct ThreadRecord {
  static constexpr RecordKind kKind = RecordKind::kThread;
  uint64_t tid = 0;
  void fields(auto&& io) { io(tid); }
};

/// A record of the catalog, in an issue lane because the catalog is full. See kTransientId.
struct CatalogEntryRecord {
  static constexpr RecordKind kKind = RecordKind::kCatalogEntry;
  uint64_t kind = 0;  ///< A RecordKind.
  std::string_view payload;
  void fields(auto&& io) { io(kind, payload); }

  template <typename Record>
  static CatalogEntryRecord of(std::string_view encoded) {
    return {static_cast<uint64_t>(Record::kKind), encoded};
  }
};

/// A kernel with its geometry and other facts. It fills a slot until another replaces it.
struct DescriptionRecord {
  static constexpr RecordKind kKind = RecordKind::kDescription;
  uint64_t slot = 0;
  uint64_t kernel = 0;
  std::string_view facts;
  void fields(auto&& io) { io(slot, kernel, facts); }
};

/// A list of arguments, as format/argument_words.hpp describes. Such lists have slots of their own,
/// which are filled in order. Filling slot 0 empties all the others.
struct ArgumentsRecord {
  static constexpr RecordKind kKind = RecordKind::kArguments;
  int64_t slot_gap = 0;        ///< As in LaunchRecord. It moves the same running value.
  uint64_t base_distance = 0;  ///< How many slots back the list is that this one changes, or 0.
  std::string_view changes;
  int64_t more_words = 0;  ///< How much longer it is than that list.
  void fields(auto&& io) { io(slot_gap, base_distance, changes, more_words); }
};

/// A launch refers separately to its arguments, its description and its context. The fields are
/// chosen so that they are zero, and so take no room, when a program repeats a sequence of
/// launches.
struct LaunchRecord {
  static constexpr RecordKind kKind = RecordKind::kLaunch;
  int64_t time_delta = 0;
  /// The slot of its arguments, less the slot that is expected. That is the one after the previous
  /// launch's, or the one that has been filled since.
  int64_t slot_gap = 0;
  /// One more than its description's slot, and than its context's id. A 0 stands for the same as in
  /// the last launch with these arguments or, if they are new, with the list that they change.
  uint64_t description = 0;
  uint64_t context = 0;
  int64_t id_gap = 0;  ///< One less than the id's delta.
  std::string_view dependencies;
  void fields(auto&& io) { io(time_delta, slot_gap, description, context, id_gap, dependencies); }
};

/// One launch of a graph, which launches nothing until a ReplayRecord names the graph. Graphs fill
/// slots of their own in order, and filling slot 0 empties all the others.
struct GraphNodeRecord {
  static constexpr RecordKind kKind = RecordKind::kGraphNode;
  // These three are as in LaunchRecord. A node without a context has that of each replay.
  int64_t slot_gap = 0;
  uint64_t description = 0;
  uint64_t context = 0;
  /// The distances are to earlier nodes. A distance of 0 stands for all that the replay waits for.
  std::string_view dependencies;
  uint64_t begins_graph = 0;  ///< In a graph's first node, one more than the graph's slot.
  void fields(auto&& io) { io(slot_gap, description, context, dependencies, begins_graph); }
};

/// Launches all the nodes of a graph at one time, with consecutive ids.
struct ReplayRecord {
  static constexpr RecordKind kKind = RecordKind::kReplay;
  int64_t time_delta = 0;
  int64_t id_gap = 0;  ///< One less than the delta of the first node's id.
  uint64_t graph = 0;  ///< Its slot.
  uint64_t context = 0;
  std::string_view dependencies;  ///< The distances are from the first node's id.
  /// A zero byte for each node. So the size of a file bounds the time that it takes to read.
  std::string_view nodes;
  void fields(auto&& io) { io(time_delta, id_gap, graph, context, dependencies, nodes); }
};

/// The beginning of anything that takes time on the host: a CPU launch, a range, a call that issues
/// device work, a wait, an allocation, a compile or a collective. Its kernel's kind says which.
///
/// The spans of a lane nest, so an end belongs to the latest beginning that has none yet. Only a
/// detached span does not. Compiles are in the catalog, each followed by its end, with whole times.
struct SpanBeginRecord {
  static constexpr RecordKind kKind = RecordKind::kSpanBegin;
  /// These flags say how it bears on the launches inside it. With none, it is a launch on the CPU.
  static constexpr uint64_t kWork = 32;
  static constexpr uint64_t kRange = 64;
  /// With kWork, and no kernel: the thread works in a parallel region that another thread began.
  /// `stated.m` is that thread, `stated.n` the id of its innermost mark then, or 0, and `stated.k`
  /// the time. The span ends when the thread joins another region.
  static constexpr uint64_t kTeam = 256;
  /// It has no bearing on them. A wait is such a span. It takes no id: its `id_gap` is -1.
  static constexpr uint64_t kHostOnly = 512;

  int64_t time_delta = 0;
  uint64_t kernel = 0;
  Amounts stated;
  int64_t id_gap = 0;        ///< One less than the id's delta. A detached span has no id.
  uint64_t level = 0;        ///< One more than the level, or 0 for its kind's usual one.
  uint64_t description = 0;  ///< One more than the slot, or 0 for none.
  std::string_view name;     ///< Of a range, whose kernel has none.
  uint64_t arguments = 0;    ///< One more than the slot, or 0 for none.
  uint64_t context = 0;
  uint64_t handle = 0;  ///< Not 0 for a detached span, which any thread may end by this number.
  uint64_t tid = 0;     ///< A detached span's thread, if that is not the lane's. Also a compile's.
  uint64_t caller = 0;  ///< The context that a compile was called from. `context` has its facts.
  void fields(auto&& io) {
    io(time_delta, kernel, stated.flags, stated.m, stated.n, stated.k, stated.flops, stated.bytes,
       id_gap, level, description, name, arguments, context, handle, tid, caller);
  }
};

/// Says again, at the front of a chunk, that a span is open. It counts only if the chunk before is
/// gone. Its time and id are whole, and move no running value.
struct StillOpenRecord : SpanBeginRecord {
  static constexpr RecordKind kKind = RecordKind::kStillOpen;
};

/// The beginning of a typical CPU launch, which costs less to store as it lies in memory than to
/// encode. Its id is the one after the last. `bytes` is left off unless it is stated, and then
/// `flops` is left off too if it is that of a matrix product, or is a float where that is exact.
struct [[gnu::packed]] ShortBeginRecord {
  static constexpr RecordKind kKind = RecordKind::kShortBegin;
  static constexpr size_t kBytesOfProduct = 11;
  static constexpr size_t kBytesWithFloat = 15;

  /// It is exact for sizes of 16 bits.
  static double flops_of_product(int64_t m, int64_t n, int64_t k) {
    return static_cast<double>(2 * m * n * k);
  }

  uint8_t flags;  ///< Those of Amounts.
  uint16_t kernel;
  uint16_t time_delta;
  uint16_t m;
  uint16_t n;
  uint16_t k;
  double flops;
  double bytes;
};
static_assert(sizeof(ShortBeginRecord) == 27);

struct SpanEndRecord {
  static constexpr RecordKind kKind = RecordKind::kSpanEnd;
  /// Flags. An abandoned mark was left without being ended, at a time that is unknown.
  static constexpr uint64_t kAbandoned = 32;
  static constexpr uint64_t kFailed = 64;

  int64_t time_delta = 0;
  Amounts late;
  std::string_view error;
  uint64_t handle = 0;  ///< That of the detached span that it ends, if it ends one.
  void fields(auto&& io) {
    io(time_delta, late.flags, late.m, late.n, late.k, late.flops, late.bytes, error, handle);
  }
};

struct OutcomeRecord {
  static constexpr RecordKind kKind = RecordKind::kOutcome;
  static constexpr uint64_t kFailed = 1;
  static constexpr uint64_t kTimed = 2;
  static constexpr uint64_t kQueueTimed = 4;

  int64_t id_delta = 0;
  uint64_t flags = 0;
  int64_t start_delta = 0;  ///< On the device's clock.
  int64_t duration_ns = 0;
  int64_t submitted_to_start_ns = 0;
  int64_t queued_to_submitted_ns = 0;
  std::string_view facts;
  std::string_view error;
  void fields(auto&& io) {
    io(id_delta, flags, start_delta, duration_ns, submitted_to_start_ns, queued_to_submitted_ns,
       facts, error);
  }
};

/// The outcome of a launch that succeeded, and has only a start and an end. It moves the running
/// time to that end.
struct ShortOutcomeRecord {
  static constexpr RecordKind kKind = RecordKind::kShortOutcome;
  int64_t start_delta = 0;
  uint64_t duration_ns = 0;
  int64_t id_gap = 0;  ///< One less than the id's delta.
  void fields(auto&& io) { io(start_delta, duration_ns, id_gap); }
};

/// A launch is known to have finished, and so has all before it on its stream. Its times may be
/// lost.
struct FinishedRecord {
  static constexpr RecordKind kKind = RecordKind::kFinished;
  uint64_t launch = 0;
  void fields(auto&& io) { io(launch); }
};

/// Memory that a driver handed out. It is recorded again with the same number if its free was
/// refused, if it turns out to belong to a pool, and before the chunk that has it is reused.
struct AllocationRecord {
  static constexpr RecordKind kKind = RecordKind::kAllocation;
  int64_t time_delta = 0;
  uint64_t number = 0;
  uint64_t kind = 0;
  uint64_t device = 0;
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t peak_bytes = 0;  ///< The most that the process has had on that device so far.
  uint64_t parent = 0;      ///< The address of the object that it is a part of, from `origin` on.
  uint64_t origin = 0;
  uint64_t context = 0;
  uint64_t is_pooled = 0;  ///< 1 if a pool hands it out in blocks. See PoolUseRecord.
  void fields(auto&& io) {
    io(time_delta, number, kind, device, address, bytes, peak_bytes, parent, origin, context,
       is_pooled);
  }
};

struct FreeRecord {
  static constexpr RecordKind kKind = RecordKind::kFree;
  int64_t time_delta = 0;
  uint64_t address = 0;
  void fields(auto&& io) { io(time_delta, address); }
};

/// A kerntap_event, or a driver's or a framework's refusal to allocate. Its time is whole and moves
/// no running value, and the same holds for the records below.
struct EventRecord {
  static constexpr RecordKind kKind = RecordKind::kEvent;
  int64_t time_ns = 0;
  uint64_t kind = 0;
  uint64_t backend = 0;
  uint64_t device = 0;  ///< Its index.
  uint64_t address = 0;
  uint64_t bytes = 0;  ///< It is 0 for a refusal of an unknown size.
  uint64_t in_use_bytes = 0;
  std::string_view kernels;
  // Only a refusal has the rest.
  uint64_t refuser = 0;  ///< A kerntap_refuser.
  std::string_view function;
  uint64_t context = 0;
  uint64_t tid = 0;
  uint64_t device_id = 0;  ///< In the catalog. If it is not 0, it replaces `backend` and `device`.
  uint64_t memory_kind = 0;
  void fields(auto&& io) {
    io(time_ns, kind, backend, device, address, bytes, in_use_bytes, kernels, refuser, function,
       context, tid, device_id, memory_kind);
  }
};

/// How much of a device's pool is handed out. A pool is an allocator above the driver, such as
/// PyTorch's. Its blocks are too many to be recorded one by one.
struct PoolUseRecord {
  static constexpr RecordKind kKind = RecordKind::kPoolUse;
  int64_t time_ns = 0;
  uint64_t backend = 0;
  uint64_t device = 0;  ///< Its index.
  uint64_t bytes = 0;
  uint64_t excess_bytes = 0;  ///< How much more it was at most, since the previous such record.
  uint64_t taken = 0;         ///< How many blocks were handed out since then.
  uint64_t ends_period = 0;   ///< 1 if the PoolHoldersRecords of a period came just before it.
  void fields(auto&& io) { io(time_ns, backend, device, bytes, excess_bytes, taken, ends_period); }
};

/// The least that each context held of a pool during a period. It lists only those contexts for
/// which that differs from the period before.
struct PoolHoldersRecord {
  static constexpr RecordKind kKind = RecordKind::kPoolHolders;
  uint64_t backend = 0;
  uint64_t device = 0;  ///< Its index.
  std::string_view holders;
  void fields(auto&& io) { io(backend, device, holders); }
};

/// How much of a device's memory no process had, as its driver said.
struct FreeMemoryRecord {
  static constexpr RecordKind kKind = RecordKind::kFreeMemory;
  int64_t time_ns = 0;
  uint64_t device_id = 0;
  uint64_t bytes = 0;
  void fields(auto&& io) { io(time_ns, device_id, bytes); }
};

/// Says that the records just before it stated all live allocations and all holders again. A reader
/// that has seen them needs nothing older.
struct RestatedRecord {
  static constexpr RecordKind kKind = RecordKind::kRestated;
  uint64_t records = 0;
  void fields(auto&& io) { io(records); }
};

/// Records of dumps, as their kernels wrote them. See format/dumps.hpp.
struct DumpsRecord {
  static constexpr RecordKind kKind = RecordKind::kDumps;
  int64_t time_ns = 0;  ///< When they reached the recorder.
  std::string_view records;
  void fields(auto&& io) { io(time_ns, records); }
};

/// A CUDA launch that may dump. The nodes of a graph's replay share a ticket.
struct DumpTicketRecord {
  static constexpr RecordKind kKind = RecordKind::kDumpTicket;
  uint64_t ticket = 0;
  uint64_t launch = 0;  ///< 0 if it is not being recorded.
  void fields(auto&& io) { io(ticket, launch); }
};

/// Its %gridid, which is known only once it has ended.
struct DumpGridRecord {
  static constexpr RecordKind kKind = RecordKind::kDumpGrid;
  uint64_t launch = 0;
  uint64_t grid_id = 0;
  void fields(auto&& io) { io(launch, grid_id); }
};

}  // namespace kerntap::format
