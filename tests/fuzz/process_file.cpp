// A process's file. An input is one without its padding: the front of the header, and then each
// chunk's header, summary and records. Most chunks get a sound header and summary, so that
// mutations reach the records.
#include <cstring>

#include "fuzz/target.hpp"
#include "read/error.hpp"
#include "support/every_way.hpp"
#include "support/in_parts.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap::format;
  std::string file = take(input, offsetof(FileHeader, host) + 16);
  file.resize(kBlockBytes);
  while (input.size() >= sizeof(ChunkHeader) + sizeof(ChunkSummary)) {
    ChunkHeader chunk{};
    std::memcpy(&chunk, take(input, sizeof chunk).data(), sizeof chunk);
    ChunkSummary summary;
    std::memcpy(&summary, take(input, sizeof summary).data(), sizeof summary);
    const std::string records = take(input, static_cast<uint16_t>(chunk.committed_bytes));
    const size_t bytes = (sizeof chunk + records.size() + sizeof summary + kBlockBytes - 1) /
                         kBlockBytes * kBlockBytes;
    if (chunk.magic == kChunkMagic) {
      chunk.chunk_bytes = static_cast<uint32_t>(bytes);
      chunk.check = chunk_check(chunk);
      summary.check = summary.expected_check();
    }
    file.append(reinterpret_cast<const char*>(&chunk), sizeof chunk)
        .append(records)
        .append(bytes - sizeof chunk - records.size() - sizeof summary, '\0')
        .append(reinterpret_cast<const char*>(&summary), sizeof summary);
  }
  try {
    const auto folder = scratch_file("host.1.0.ktr", file).parent_path();
    expect(kerntap::test::is_plain_text(kerntap::test::read_every_way(folder)));
    kerntap::test::read_in_parts(folder);
  } catch (const kerntap::read::TraceError& error) {
    expect(error.what()[0] != '\0');
  }
}
