#include "read/file/process_copies.hpp"

#include <algorithm>
#include <tuple>

#include "format/vocabulary.h"
#include "read/file/chunk_index.hpp"
#include "read/file/file.hpp"

namespace kerntap::read {
namespace {

/// The bytes of records in the file. Its size says less, since it grows by whole chunks.
uint64_t bytes_of_records(const File& file, const format::FileHeader& header) {
  ChunkIndex index;
  index.update(file, header);
  const uint64_t size = file.size();
  uint64_t bytes = 0;
  for (const auto& [key, lane] : index.lanes()) {
    for (const Chunk& chunk : lane) {
      bytes += std::min<uint64_t>(chunk.committed_bytes, size - std::min(size, chunk.offset));
    }
  }
  return bytes;
}

auto fullness_of(const ProcessCopy& copy) {
  const File file(copy.path);
  const format::FileHeader& header = copy.header;
  // Among equals the original wins, because the process's other files are named after it.
  return std::tuple(file.is_locked(), header.counters[KERNTAP_COUNTER_OVERWRITTEN],
                    bytes_of_records(file, header), header.counters[KERNTAP_COUNTER_LOST_LAUNCHES],
                    header.exit_status, copy.path.filename() == format::file_name_of(header));
}

}  // namespace

ProcessIdentity::ProcessIdentity(const format::FileHeader& header)
    : start_unix_ns(header.start_unix_ns), file_name(format::file_name_of(header)) {}

const ProcessCopy& fullest_copy(const std::vector<ProcessCopy>& copies) {
  return *std::ranges::max_element(copies, {}, fullness_of);
}

}  // namespace kerntap::read
