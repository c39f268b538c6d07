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
  size_t collected = 0;  ///< Its process may have died in the middle of that.
};

/// By epoch, those that are in use.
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
  Visitors of_lane = visitors;
  of_lane.dump = [&](const format::Dump& dump, int64_t time_ns) {
    if (const auto buffer = buffers.find(dump.header.epoch); buffer != buffers.end()) {
      buffer->second.collected = size_t{dump.header.position} + dump.header.units;
    }
    visitors.dump(dump, latest_ns = time_ns);
  };
  scan_lane(of_lane);
  lost_in_buffers_ = 0;
  for (const auto& [epoch, buffer] : buffers) {
    lost_in_buffers_ += buffer.control.lost;
    format::scan_dumps(buffer.records, epoch, buffer.collected, true,
                       [&](const format::Dump& dump) { visitors.dump(dump, latest_ns); });
  }
}

void DumpScanner::scan_lane(const Visitors& visitors) {
  const Lane* lane = process_.only_lane(format::LaneKind::kDumps);
  if (!cursor_ && lane != nullptr) {
    cursor_ = std::make_unique<LaneCursor>(process_.path(), *lane);
  }
  const auto take = [this]<typename Record>(const std::function<void(const Record&)>& visit) {
    if (Record record; cursor_->kind() == Record::kKind && visit && cursor_->decode(record)) {
      visit(record);
    }
  };
  const std::function take_run = [&](const format::DumpsRecord& run) {
    std::string_view rest = run.records;
    while (const std::optional<format::Dump> dump = format::parse_dump(rest)) {
      visitors.dump(*dump, process_.trace_time(run.time_ns));
      rest.remove_prefix(dump->bytes.size());
    }
    damage_.bytes += rest.size();
  };
  while (cursor_ && cursor_->next()) {
    take(take_run);
    take(visitors.ticket);
    take(visitors.grid);
  }
}

}  // namespace kerntap::read
