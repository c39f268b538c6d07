#include "features/dumps/dump_rows.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "read/trace_reader.hpp"

namespace kerntap::tool {
namespace {

/// Counts each thread's calls with each label.
class Passes {
 public:
  using Warp = std::array<uint32_t, kWarpSize>;

  Warp& of(const DumpRow& row) {
    return warps_[{row.origin, row.block, row.warp(), row.site->label}];
  }

 private:
  std::map<std::tuple<const DumpOrigin*, uint64_t, uint32_t, std::string_view>, Warp> warps_;
};

/// The values of the record's thread of a rank, which `storage` holds if they had to be gathered.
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

/// Gives each thread of a record its part of it.
void visit_threads(const format::Dump& dump, DumpPiece& piece, Passes::Warp& calls,
                   const DumpQuery& query, std::string& storage,
                   const std::function<void(const DumpPiece&)>& visit) {
  DumpRow& row = piece.row;
  size_t rank = 0;
  for (uint32_t lanes = dump.header.lanes; lanes != 0; lanes &= lanes - 1, ++rank) {
    row.thread = dump.header.first_thread + static_cast<uint32_t>(std::countr_zero(lanes));
    uint32_t& made = calls.at(row.lane());
    made += piece.first == 0 || made == 0 ? 1 : 0;
    row.pass = made - 1;
    if (query.admits(row)) {
      piece.bytes = values_of(dump, rank, storage);
      visit(piece);
    }
  }
}

}  // namespace

bool Numbers::has(std::optional<uint64_t> number) const {
  return runs.empty() || (number && std::ranges::any_of(runs, [&number](const auto& run) {
                            return run.first <= *number && *number <= run.second;
                          }));
}

bool DumpQuery::admits(const DumpRow& row) const {
  return lines.has(row.site->line) && pids.has(row.origin->process->pid()) &&
         ranks.has(row.origin->process->rank()) && launches.has(row.origin->id) &&
         passes.has(row.pass) && blocks.has(row.block) && warps.has(row.warp()) &&
         threads.has(row.thread);
}

DumpRows::DumpRows(read::Trace& trace) : trace_(trace) {
  const read::Step step = trace.reading();
  read::TraceReader reader(trace);
  while (const read::Launch* launch = reader.next()) {
    if (launch->dumps != nullptr) {
      by_launch_.emplace(launch->id,
                         DumpOrigin{launch->process, launch->id, *launch, launch->recorded_ns});
    }
  }
}

const DumpOrigin* DumpRows::origin_of(const read::Process& process, const read::DumpTag& tag,
                                      int64_t time_ns) {
  const auto [known, is_new] = by_tag_.emplace(std::pair(&process, tag), nullptr);
  if (!is_new) {
    return known->second;
  }
  const uint64_t id = process.dumps().launch_of(tag);
  if (id == read::DumpIndex::kUnknown) {
    const DumpOrigin origin{.process = &process, .issued_ns = time_ns};
    known->second = &unknown_.emplace(std::pair(&process, tag.launch), origin).first->second;
  } else if (id != read::DumpIndex::kUnrecorded) {
    const DumpOrigin origin{.process = &process, .id = id, .issued_ns = time_ns};
    known->second = &by_launch_.emplace(id, origin).first->second;
  }
  return known->second;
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

void DumpRows::for_each(const DumpQuery& query,
                        const std::function<void(const DumpPiece&)>& visit) {
  std::string storage;
  for (const auto& process : trace_.processes()) {
    Passes passes;
    const auto take = [&](const format::Dump& dump, int64_t time_ns) {
      const kerntap_dump_header& header = dump.header;
      if (header.kind == KERNTAP_DUMP_MISTAKE || (query.label && *query.label != dump.label)) {
        return;
      }
      const bool on_host = header.kind == KERNTAP_DUMP_HOST;
      const DumpOrigin* origin = origin_of(*process, read::DumpTag::of(header), time_ns);
      DumpPiece piece{.row = {.origin = origin,
                              .block = on_host ? 0 : header.block,
                              .thread = header.first_thread,
                              .grid_x = header.grid_x,
                              .grid_y = header.grid_y},
                      .first = on_host ? header.block : 0,
                      .time_ns = time_ns};
      DumpRow& row = piece.row;
      if (origin == nullptr || !query.launches.has(origin->id) || !query.blocks.has(row.block)) {
        return;
      }
      if (!on_host && origin->launch) {
        piece.time_ns = origin->launch->start_ns.value_or(std::max(origin->issued_ns, time_ns));
      }
      row.site = &site_of(dump);
      visit_threads(dump, piece, passes.of(row), query, storage, visit);
    };
    read::DumpScanner(*process).scan({.dump = take});
  }
}

}  // namespace kerntap::tool
