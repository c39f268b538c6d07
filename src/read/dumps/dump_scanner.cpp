#include "read/dumps/dump_scanner.hpp"

#include <algorithm>
#include <map>

#include "read/error.hpp"
#include "read/process.hpp"

namespace kerntap::read {
namespace {

namespace fs = std::filesystem;

struct BufferFile {
  kerntap_dump_control control{};
  std::string records;
  size_t collected = 0;  ///< How many of its units the process had already copied into the trace.
};

/// The process's buffers that are in use, by their epochs.
std::map<uint32_t, BufferFile> read_buffers(const Process& process) {
  std::map<uint32_t, BufferFile> buffers;
  for (const fs::path& path : dump_buffers_of(process.path())) {
    try {
      const File file(path);
      BufferFile buffer;
      file.read_at(&buffer.control, sizeof buffer.control, 0);
      if (buffer.control.epoch != 0) {
        buffer.records.resize(
            std::min<uint64_t>(buffer.control.cursor * format::kDumpUnitBytes, file.size()));
        buffer.records.resize(file.read_at(buffer.records.data(), buffer.records.size(),
                                           KERNTAP_DUMP_RECORDS_OFFSET));
        buffers[buffer.control.epoch] = std::move(buffer);
      }
    } catch (const TraceError&) {
      continue;  // Its process has removed it meanwhile.
    }
  }
  return buffers;
}

/// Passes the cursor's record to the visitor, if there is one and the record is of its type.
template <typename Record>
void offer(LaneCursor& cursor, const std::function<void(const Record&)>& visit) {
  if (Record record; cursor.kind() == Record::kKind && visit && cursor.decode(record)) {
    visit(record);
  }
}

}  // namespace

std::vector<fs::path> dump_buffers_of(const fs::path& file) {
  std::vector<fs::path> paths;
  for (std::error_code ignored;;) {
    const fs::path path =
        (file.string() + '.' + std::to_string(paths.size())).append(format::kDumpBufferSuffix);
    if (!fs::is_regular_file(fs::symlink_status(path, ignored))) {
      return paths;
    }
    paths.push_back(path);
  }
}

void DumpScanner::scan(const Visitors& visitors) {
  std::map<uint32_t, BufferFile> buffers = read_buffers(process_);
  int64_t latest_ns = 0;
  const std::function visit_run = [&](const format::DumpsRecord& run) {
    std::string_view rest = run.records;
    while (const std::optional<format::Dump> dump = format::parse_dump(rest)) {
      if (const auto buffer = buffers.find(dump->header.epoch); buffer != buffers.end()) {
        buffer->second.collected = size_t{dump->header.position} + dump->header.units;
      }
      latest_ns = process_.trace_time(run.time_ns);
      visitors.dump(*dump, latest_ns);
      rest.remove_prefix(dump->bytes.size());
    }
    damaged_bytes_ += rest.size();
  };
  if (const Lane* lane = cursor_ ? nullptr : process_.only_lane(format::LaneKind::kDumps)) {
    cursor_.emplace(process_.path(), *lane);
  }
  while (cursor_ && cursor_->next()) {
    offer(*cursor_, visit_run);
    offer(*cursor_, visitors.ticket);
    offer(*cursor_, visitors.grid);
  }
  lost_in_buffers_ = 0;
  for (const auto& [epoch, buffer] : buffers) {
    lost_in_buffers_ += buffer.control.lost;
    format::scan_dumps(buffer.records, epoch, buffer.collected, true,
                       [&](const format::Dump& dump) { visitors.dump(dump, latest_ns); });
  }
}

}  // namespace kerntap::read
