#include "features/dumps/dump_rows.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "query/scan.hpp"

namespace kerntap::tool {
namespace {

/// The values of one of a record's threads, counted from 0. A record interleaves its threads'
/// values, so they may have to be gathered into `storage`.
std::string_view values_of(const format::Dump& dump, size_t rank, std::string& storage) {
  const size_t threads = dump.threads();
  if (threads == 1) {
    return dump.values;
  }
  const size_t bytes = KERNTAP_TYPE_BYTES(dump.header.type);
  storage.resize(dump.header.count * bytes);
  for (size_t index = 0; index < dump.header.count; ++index) {
    std::copy_n(&dump.values[((index * threads) + rank) * bytes], bytes, &storage[index * bytes]);
  }
  return storage;
}

}  // namespace

bool Numbers::has(std::optional<uint64_t> number) const {
  return runs.empty() || (number && std::ranges::any_of(runs, [&number](const auto& run) {
                            return run.first <= *number && *number <= run.second;
                          }));
}

bool DumpQuery::admits(const DumpRow& row) const {
  return lines.has(row.site->line) && pids.has(row.origin->process->pid()) &&
         ranks.has(row.origin->process->rank()) && launches.has(row.origin->id()) &&
         passes.has(row.pass) && blocks.has(row.block) && warps.has(row.warp()) &&
         threads.has(row.thread);
}

DumpOriginCollector::DumpOriginCollector(const read::Trace& trace)
    : origins_(std::make_shared<std::vector<DumpOrigin>>()) {
  size_t count = 0;
  for (const auto& process : trace.processes()) {
    count += process->dumps().launches().size();
  }
  origins_->reserve(count);
  for (const auto& process : trace.processes()) {
    for (const uint64_t launch : process->dumps().launches()) {
      origins_->push_back({.process = process.get(), .launch = launch});
    }
  }
  if (!std::ranges::is_sorted(*origins_, {}, &DumpOrigin::launch)) {
    std::ranges::sort(*origins_, {}, &DumpOrigin::launch);
  }
}

DumpOrigin* DumpOriginCollector::find(uint64_t launch) {
  const auto found = std::ranges::lower_bound(*origins_, launch, {}, &DumpOrigin::launch);
  return found != origins_->end() && found->launch == launch ? &*found : nullptr;
}

void DumpOriginCollector::add(const read::Launch& launch) {
  if (DumpOrigin* origin = find(launch.id);
      origin != nullptr && origin->process == launch.process) {
    origin->kernel = &launch.kernel();
    origin->issued_ns = launch.recorded_ns;
    origin->start_ns = launch.start_ns.value_or(DumpOrigin::kNoTime);
  }
}

DumpRows::DumpRows(const Selection& selection, DumpOriginCollector&& origins)
    : trace_(selection.trace()),
      has_all_launches_(selection.is_everything()),
      labels_(trace_.dump_labels()),
      launches_(std::move(origins)) {}

DumpRows::DumpRows(read::Trace& trace) : DumpRows(Selection(trace), DumpOriginCollector(trace)) {
  scan(Selection(trace), "reading the trace", launches_);
}

const DumpOrigin* DumpRows::origin_of(const read::Process& process, const read::DumpTag& tag,
                                      int64_t time_ns) {
  const uint64_t id = process.dumps().launch_of(tag);
  DumpOrigin* origin = launches_.find(id);
  if (origin != nullptr && origin->kernel != nullptr) {
    return origin;
  }
  if (id == read::DumpIndex::kUnrecorded || !has_all_launches_) {
    return nullptr;
  }
  if (origin == nullptr) {
    const uint64_t grid_id = id == read::DumpIndex::kUnknown ? tag.launch : 0;
    origin =
        &other_origins_
             .try_emplace({&process, id, grid_id}, DumpOrigin{.process = &process, .launch = id})
             .first->second;
  }
  if (origin->issued_ns == DumpOrigin::kNoTime) {
    origin->issued_ns = time_ns;
  }
  return origin;
}

const DumpSite& DumpRows::site_of(const format::Dump& dump) {
  const kerntap_dump_header& header = dump.header;
  const DumpSite site{std::string(dump.label),
                      std::string(read::source_file(dump)),
                      header.line,
                      static_cast<kerntap_dump_kind>(header.kind),
                      static_cast<kerntap_type>(header.type),
                      header.stride,
                      header.row_length};
  if (last_site_ == nullptr || *last_site_ != site) {
    last_site_ = &*sites_.insert(site).first;
  }
  return *last_site_;
}

/// One pass over a process's records. To bound its memory, it forgets an origin as soon as it has
/// seen the origin's last record.
class DumpRows::ProcessVisit {
 public:
  ProcessVisit(DumpRows& rows, const read::Process& process, const DumpQuery& query,
               const OnPiece& on_piece, const OnOriginEnd& on_origin_end)
      : rows_(rows),
        process_(process),
        query_(query),
        on_piece_(on_piece),
        on_origin_end_(on_origin_end) {}

  void run() {
    read::DumpScanner(process_).scan({.dump = std::bind_front(&ProcessVisit::take, this)});
    while (!open_.empty()) {
      close(open_.begin()->first);
    }
  }

 private:
  using CallsByLane = std::array<uint32_t, kWarpSize>;

  struct OpenOrigin {
    uint64_t records_left = 0;
    /// How many calls each thread has made, by block, warp and label.
    std::map<std::tuple<uint64_t, uint32_t, std::string_view>, CallsByLane> calls;
  };

  void take(const format::Dump& dump, int64_t time_ns) {
    const DumpOrigin* origin = dump.header.kind != KERNTAP_DUMP_MISTAKE
                                   ? origin_of(read::DumpTag::of(dump.header), time_ns)
                                   : nullptr;
    if (origin == nullptr || !query_.launches.has(origin->id())) {
      return;
    }
    const auto [entry, is_new] = open_.try_emplace(origin);
    OpenOrigin& open = entry->second;
    if (is_new) {
      // A running process may have dumped more than the index has counted.
      const bool is_counted = origin->id() && !process_.alive();
      open.records_left = is_counted ? process_.dumps().records_of(origin->launch) : UINT64_MAX;
    }
    if (!query_.label || *query_.label == dump.label) {
      visit_threads(dump, time_ns, *origin, open);
    }
    if (--open.records_left == 0) {
      close(origin);
    }
  }

  /// Finding a CUDA dump's launch can take a search through a whole graph, so recent ones are kept.
  const DumpOrigin* origin_of(const read::DumpTag& tag, int64_t time_ns) {
    constexpr size_t kMostRecent = 1024;
    if (tag.tickets.front() == 0) {
      return rows_.origin_of(process_, tag, time_ns);
    }
    if (recent_.size() == kMostRecent) {
      recent_.clear();
    }
    const auto [known, is_new] = recent_.try_emplace(tag);
    return is_new ? known->second = rows_.origin_of(process_, tag, time_ns) : known->second;
  }

  /// Gives each thread of a record its part of it.
  void visit_threads(const format::Dump& dump, int64_t time_ns, const DumpOrigin& origin,
                     OpenOrigin& open) {
    const kerntap_dump_header& header = dump.header;
    const bool on_host = header.kind == KERNTAP_DUMP_HOST;
    DumpPiece piece{.row = {.origin = &origin,
                            .block = on_host ? 0 : header.block,
                            .thread = header.first_thread,
                            .grid_x = header.grid_x,
                            .grid_y = header.grid_y},
                    .first = on_host ? header.block : 0,
                    .time_ns = time_ns};
    DumpRow& row = piece.row;
    if (!query_.blocks.has(row.block)) {
      return;
    }
    if (!on_host && origin.kernel != nullptr) {
      const bool has_started = origin.start_ns != DumpOrigin::kNoTime;
      piece.time_ns = has_started ? origin.start_ns : std::max(origin.issued_ns, time_ns);
    }
    row.site = &rows_.site_of(dump);
    CallsByLane& calls = open.calls[{row.block, row.warp(), row.site->label}];
    size_t rank = 0;
    for (uint32_t lanes = header.lanes; lanes != 0; lanes &= lanes - 1, ++rank) {
      row.thread = header.first_thread + static_cast<uint32_t>(std::countr_zero(lanes));
      uint32_t& made = calls.at(row.lane());
      made += piece.first == 0 || made == 0 ? 1 : 0;  // A long row's later pieces are no new calls.
      row.pass = made - 1;
      if (query_.admits(row)) {
        piece.bytes = values_of(dump, rank, storage_);
        on_piece_(piece);
      }
    }
  }

  void close(const DumpOrigin* origin) {
    open_.erase(origin);
    if (on_origin_end_) {
      on_origin_end_(*origin);
    }
  }

  DumpRows& rows_;
  const read::Process& process_;
  const DumpQuery& query_;
  const OnPiece& on_piece_;
  const OnOriginEnd& on_origin_end_;
  std::map<const DumpOrigin*, OpenOrigin> open_;
  std::map<read::DumpTag, const DumpOrigin*> recent_;
  std::string storage_;
};

void DumpRows::for_each(const DumpQuery& query, const OnPiece& on_piece,
                        const OnOriginEnd& on_origin_end) {
  for (const auto& process : trace_.processes()) {
    ProcessVisit(*this, *process, query, on_piece, on_origin_end).run();
  }
}

}  // namespace kerntap::tool
