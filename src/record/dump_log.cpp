#include "record/dump_log.hpp"

#include <algorithm>
#include <ranges>

#include "record/clock.hpp"
#include "record/file/system_calls.hpp"

namespace kerntap::record {
namespace {

/// Records go into the lane in runs of about this size, so that little of a chunk stays empty.
constexpr size_t kRunBytes = 15 << 10;

constexpr uint64_t kValuesInPiece = 1 << 13;

}  // namespace

size_t DumpLog::collect(std::string_view records, uint32_t epoch, size_t from, bool past_gaps) {
  const std::scoped_lock lock(mutex_);
  format::DumpsRecord run{.time_ns = now_ns()};
  uint64_t calls = 0;
  const auto write_run = [&] {
    if (!run.records.empty() && !append(run)) {
      file_.count(KERNTAP_COUNTER_LOST_DUMPS, calls);
    }
    run.records = {};
    calls = 0;
  };
  const size_t next =
      format::scan_dumps(records, epoch, from, past_gaps, [&](const format::Dump& dump) {
        const size_t size = run.records.size();
        if (run.records.data() + size != dump.bytes.data() ||
            size + dump.bytes.size() > kRunBytes) {
          write_run();
          run.records = dump.bytes;
        } else {
          run.records = {run.records.data(), size + dump.bytes.size()};
        }
        calls += dump.header.kind != KERNTAP_DUMP_MISTAKE ? dump.threads() : 0;
      });
  write_run();
  return next;
}

void DumpLog::add_values(kerntap_dump_header header, std::string_view label, std::string_view file,
                         const char* values, uint64_t count) {
  label = label.substr(0, KERNTAP_DUMP_MAX_TEXT);
  file = file.substr(file.rfind('/') + 1).substr(0, KERNTAP_DUMP_MAX_TEXT);
  header.label_bytes = static_cast<uint8_t>(label.size());
  header.file_bytes = static_cast<uint8_t>(file.size());
  header.stride = header.grid_x = header.grid_y = header.lanes = 1;
  const size_t value_bytes = KERNTAP_TYPE_BYTES(header.type);
  const size_t front = KERNTAP_DUMP_FRONT_UNITS(header);
  const int64_t time_ns = now_ns();
  std::string record;
  const std::scoped_lock lock(mutex_);
  for (header.block = 0; header.block < count; header.block += header.count) {
    header.count = static_cast<uint32_t>(std::min<uint64_t>(count - header.block, kValuesInPiece));
    header.units = static_cast<uint32_t>(front + KERNTAP_DUMP_UNITS(header.count * value_bytes));
    record.assign(reinterpret_cast<const char*>(&header), sizeof header).append(label).append(file);
    record.resize(front * format::kDumpUnitBytes);
    if (KERNTAP_TYPE_BITS(header.type) == 4) {
      for (uint64_t index = header.block; index < header.block + header.count; ++index) {
        record += static_cast<char>((values[index / 2] >> (index % 2 * 4)) & 15);
      }
    } else {
      record.append(values + (header.block * value_bytes), header.count * value_bytes);
    }
    record.resize(header.units * format::kDumpUnitBytes);
    if (!append(format::DumpsRecord{.time_ns = time_ns, .records = record})) {
      file_.count(KERNTAP_COUNTER_LOST_DUMPS);
      return;
    }
  }
}

char* DumpLog::add_buffer(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (file_.stopped()) {
    return nullptr;
  }
  buffers_.reserve(buffers_.size() + 1);
  const QuietCalls quiet;
  Buffer buffer{
      .path =
          (file_.path() + '.' + std::to_string(buffers_.size())).append(format::kDumpBufferSuffix)};
  const Descriptor file(buffer.path.c_str(), O_RDWR | O_CREAT | O_EXCL);
  // A hole would make a full disk a SIGBUS in the kernel. The first write checks the size limit.
  const char last = 0;
  if (file.write_at(&last, 1, bytes - 1) &&
      posix_fallocate(file.number(), 0, static_cast<off_t>(bytes)) == 0) {
    buffer.mapping = Mapping(file.number(), 0, bytes);
  }
  if (buffer.mapping.empty()) {
    unlink(buffer.path.c_str());
    return nullptr;
  }
  return buffers_.emplace_back(std::move(buffer)).mapping.data();
}

void DumpLog::remove_idle_buffers() {
  // A handler of a signal may call exit while its thread holds the lock.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock()) {
    return;
  }
  const QuietCalls quiet;
  // From the last, since a reader stops at the first number that is missing.
  for (const Buffer& buffer : buffers_ | std::views::reverse) {
    if (reinterpret_cast<const kerntap_dump_control*>(buffer.mapping.data())->epoch != 0) {
      return;
    }
    unlink(buffer.path.c_str());
  }
}

}  // namespace kerntap::record
