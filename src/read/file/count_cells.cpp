#include "read/file/count_cells.hpp"

#include <algorithm>

#include "read/file/file.hpp"

namespace kerntap::read {

std::vector<format::CountCell> read_count_cells(const Process& process) {
  constexpr size_t kCellBytes = sizeof(format::CountCell);
  const Lane* lane = process.only_lane(format::LaneKind::kCounts);
  if (lane == nullptr) {
    return {};
  }
  const File file(process.path());
  std::vector<format::CountCell> cells;
  for (const Chunk& chunk : *lane) {
    const uint32_t committed_bytes =
        chunk.header(file).value_or(format::ChunkHeader{}).committed_bytes;
    const size_t before = cells.size();
    const size_t count =
        std::min<uint64_t>({committed_bytes, chunk.capacity, file.size()}) / kCellBytes;
    cells.resize(before + count);
    const size_t bytes = file.read_at(cells.data() + before, count * kCellBytes,
                                      chunk.offset + sizeof(format::ChunkHeader));
    cells.resize(before + (bytes / kCellBytes));  // The file may have been cut short.
  }
  return cells;
}

}  // namespace kerntap::read
