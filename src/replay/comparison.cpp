#include "replay/comparison.hpp"

#include <algorithm>
#include <mutex>

#include "read/dumps/dump_value.hpp"

namespace kerntap::replay {
namespace {

using capture::kBlockBytes;
using read::DumpValue;

/// Notes the errors of two values whose bits differ, and returns whether they agree all the same.
bool weigh(const DumpValue& value, const DumpValue& expected,
           const std::optional<Tolerance>& tolerance, BufferResult& result) {
  if (!value.is_finite() || !expected.is_finite()) {
    return tolerance &&
           ((value.is_nan() && expected.is_nan()) || value.number() == expected.number());
  }
  const auto size = [&value](std::complex<long double> number) {
    return static_cast<double>(value.is_complex() ? std::abs(number) : std::abs(number.real()));
  };
  const double error = size(value.number() - expected.number());
  const double scale = size(expected.number());
  result.worst_absolute = std::max(result.worst_absolute, error);
  result.worst_relative = std::max(result.worst_relative, scale > 0 ? error / scale : 0);
  return tolerance && error <= tolerance->absolute + (tolerance->relative * scale);
}

/// Compares whole elements, and any bytes that are left over at the buffer's end.
void compare_elements(const Buffer& buffer, uint64_t first_element, std::string_view values,
                      std::string_view expected, const std::optional<Tolerance>& tolerance,
                      BufferResult& result) {
  const uint64_t size = buffer.element_bytes();
  for (uint64_t at = 0; at < values.size(); at += size) {
    at = static_cast<uint64_t>(
        std::mismatch(&values[at], values.data() + values.size(), &expected[at]).first -
        values.data());
    if (at == values.size()) {
      break;
    }
    at -= at % size;
    const std::string_view value = values.substr(at, size);
    const bool agrees = buffer.type && value.size() == size &&
                        weigh(DumpValue::at(*buffer.type, values, at / size),
                              DumpValue::at(*buffer.type, expected, at / size), tolerance, result);
    if (result.different++ == 0 || (!agrees && result.mismatches == 0)) {
      result.first_element = first_element + (at / size);
      result.first_value = value;
      result.first_expected = expected.substr(at, size);
    }
    result.mismatches += agrees ? 0 : 1;
  }
}

void compare_buffer(const Job& job, const Buffer& buffer, const MemoryState& memory,
                    const std::vector<uint64_t>& differing_blocks, BufferResult& result) {
  const uint64_t size = buffer.element_bytes();
  uint64_t compared = 0;  // An element can lie in two blocks, and must count once.
  for (auto block = std::ranges::lower_bound(differing_blocks, buffer.offset / kBlockBytes);
       block != differing_blocks.end() && *block * kBlockBytes < buffer.offset + buffer.bytes;
       ++block) {
    const uint64_t begin = std::max(
        compared, (std::max(*block * kBlockBytes, buffer.offset) - buffer.offset) / size * size);
    compared = std::min(buffer.bytes,
                        (((*block + 1) * kBlockBytes) - buffer.offset + size - 1) / size * size);
    if (begin < compared) {
      const uint64_t offset = buffer.offset + begin;
      compare_elements(
          buffer, begin / size, memory.part(buffer.region, offset, compared - begin),
          job.blocks.part(job.capture.end.after[buffer.region], offset, compared - begin),
          job.request.tolerance, result);
    }
  }
}

}  // namespace

std::vector<BufferResult> find_changed_buffers(const Job& job, const std::vector<Buffer>& buffers) {
  const std::vector<capture::Region>& regions = job.capture.start.regions;
  const std::vector<capture::Contents>& after = job.capture.end.after;
  std::vector<capture::Chunk> chunks;
  for (size_t index = 0; index < after.size(); ++index) {
    capture::add_chunks(chunks, index, regions[index].bytes(), [&](uint64_t block) {
      return read::hash_at(regions[index].before, block) != read::hash_at(after[index], block);
    });
  }
  std::vector<BufferResult> results(buffers.size());
  std::mutex mutex;
  capture::for_each_chunk(chunks, [&](const capture::ChunkInHand& chunk) {
    const std::string now = job.blocks.part(after[chunk.region], chunk.offset, chunk.bytes);
    for (size_t index = 0; index < buffers.size(); ++index) {
      const Buffer& buffer = buffers[index];
      const uint64_t begin = std::max(buffer.offset, chunk.offset);
      const uint64_t end = std::min(buffer.offset + buffer.bytes, chunk.offset + chunk.bytes);
      // Each block of the chunk has changed, so only a part of one needs a closer look.
      if (buffer.region == chunk.region && begin < end &&
          (end - begin >= 2 * kBlockBytes ||
           now.compare(begin - chunk.offset, end - begin,
                       job.blocks.part(regions[chunk.region].before, begin, end - begin)) != 0)) {
        const std::scoped_lock lock(mutex);
        results[index].is_changed = true;
      }
    }
  });
  return results;
}

bool compare_run(const Job& job, const std::vector<Buffer>& buffers, const MemoryState& memory,
                 std::vector<BufferResult>& results) {
  std::vector<std::vector<uint64_t>> differing;
  for (const capture::Contents& after : job.capture.end.after) {
    differing.push_back(memory.differing_blocks(differing.size(), after));
  }
  for (size_t index = 0; index < buffers.size(); ++index) {
    compare_buffer(job, buffers[index], memory, differing[buffers[index].region], results[index]);
  }
  return std::ranges::all_of(differing, &std::vector<uint64_t>::empty) ||
         (job.request.tolerance && std::ranges::all_of(results, [](const BufferResult& one) {
            return one.mismatches == 0;
          }));
}

}  // namespace kerntap::replay
