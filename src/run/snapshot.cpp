#include "run/snapshot.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <string>

#include "read/file/file.hpp"
#include "run/folder/trace_folder.hpp"

namespace kerntap::tool {
namespace {

/// A chunk as the index has it. The result is empty if another chunk has taken its place.
std::string bytes_of(const read::File& file, const read::Chunk& chunk) {
  std::optional<format::ChunkHeader> header = chunk.header(file);
  if (!header) {
    return {};
  }
  std::string bytes(header->chunk_bytes, '\0');
  file.read_at(bytes.data(), bytes.size(), chunk.offset);
  // Later records could refer to something in another lane that the copy lacks.
  if (header->lane != format::LaneKind::kCounts) {
    header->committed_bytes = chunk.committed_bytes;
  }
  std::memcpy(bytes.data(), &*header, sizeof *header);
  if (chunk.summary) {
    std::memcpy(&bytes[sizeof *header + chunk.capacity], &*chunk.summary, sizeof *chunk.summary);
  }
  return chunk.header(file) ? bytes : std::string();
}

bool copy_to(int copy, const read::Process& process) {
  const read::File file(process.path());
  format::FileHeader header{};
  uint64_t size = sizeof header;
  for (const auto& [key, lane] : process.lanes()) {
    for (const read::Chunk& chunk : lane) {
      const std::string bytes = bytes_of(file, chunk);
      if (!write_whole(copy, bytes, size)) {
        return false;
      }
      size += bytes.size();
    }
  }
  // The header comes last, so that it accounts for all that was written over meanwhile.
  file.read_at(&header, sizeof header, 0);
  header.file_bytes = size;
  return write_whole(copy, {reinterpret_cast<const char*>(&header), sizeof header}, 0);
}

}  // namespace

void save_snapshot(const read::Process& process, const std::filesystem::path& folder) {
  const int copy = open_private(folder / process.path().filename(), O_WRONLY | O_CREAT | O_EXCL);
  const int cause = copy >= 0 && copy_to(copy, process) ? 0 : errno;
  close(copy);
  if (cause != 0) {
    cannot_write(folder, cause);
  }
}

}  // namespace kerntap::tool
