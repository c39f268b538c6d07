#include "replay/npy_files.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "read/dumps/npy.hpp"
#include "replay/private_files.hpp"

namespace kerntap::replay {
namespace {

constexpr uint64_t kPieceBytes = 16 * capture::kBlockBytes;
constexpr size_t kMostNameBytes = 150;

/// A name comes from the program, and may hold any bytes. If it has to change to become a file's
/// name, the buffer's number keeps it apart from the others.
std::string file_stem_of(const Buffer& buffer, size_t number) {
  std::string stem = buffer.name.substr(0, kMostNameBytes);
  std::ranges::replace_if(
      stem,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '_' && letter != '+' && letter != '-';
      },
      '_');
  return stem == buffer.name ? stem : stem + '.' + std::to_string(number);
}

std::vector<uint64_t> shape_of(const Buffer& buffer, uint64_t count) {
  const uint64_t pixels =
      std::accumulate(buffer.rows.begin(), buffer.rows.end(), uint64_t{1}, std::multiplies());
  if (buffer.rows.empty() || pixels == 0 || count % pixels != 0) {
    return {count};
  }
  std::vector<uint64_t> shape = buffer.rows;
  shape.push_back(count / pixels);
  return shape;
}

/// `part` takes a region, an offset and a size, and gives those bytes.
template <typename Part>
void write_buffers(const Job& job, const std::vector<Buffer>& buffers, const char* suffix,
                   Part part) {
  make_private_folder(job.request.npy_folder);
  for (size_t number = 0; number < buffers.size(); ++number) {
    const Buffer& buffer = buffers[number];
    const kerntap_type type = buffer.type.value_or(KERNTAP_TYPE_UINT8);
    const uint64_t count = buffer.bytes / buffer.element_bytes();
    const uint64_t bytes = count * buffer.element_bytes();
    PrivateFile file(job.request.npy_folder / (file_stem_of(buffer, number) + suffix));
    file.append(read::npy_header(read::npy_type_for(type), shape_of(buffer, count)));
    for (uint64_t at = 0; at < bytes; at += kPieceBytes) {
      file.append(read::npy_values(
          type, part(buffer.region, buffer.offset + at, std::min(kPieceBytes, bytes - at))));
    }
  }
}

}  // namespace

void write_captured_buffers(const Job& job, const std::vector<Buffer>& buffers) {
  write_buffers(job, buffers, ".before.npy",
                [&job](size_t region, uint64_t offset, uint64_t bytes) {
                  return job.blocks.part(job.capture.start.regions[region].before, offset, bytes);
                });
  if (job.capture.has_reference()) {
    write_buffers(job, buffers, ".after.npy",
                  [&job](size_t region, uint64_t offset, uint64_t bytes) {
                    return job.blocks.part(job.capture.end.after[region], offset, bytes);
                  });
  }
}

void write_replayed_buffers(const Job& job, const std::vector<Buffer>& buffers,
                            const MemoryState& memory) {
  write_buffers(job, buffers, ".replay.npy", std::bind_front(&MemoryState::part, &memory));
}

}  // namespace kerntap::replay
