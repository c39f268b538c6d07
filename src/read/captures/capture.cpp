#include "read/captures/capture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "format/captures/blocks.hpp"
#include "format/captures/fields.hpp"
#include "read/captures/pools.hpp"
#include "read/error.hpp"

namespace kerntap::read {
namespace {

namespace fs = std::filesystem;
using capture::Argument;
using capture::Contents;
using capture::kBlockBytes;
using capture::Region;

constexpr uint64_t kMostFileBytes = uint64_t{64} << 20;
constexpr uint64_t kMostCodeBytes = uint64_t{1} << 30;
constexpr uint64_t kMostMemoryBytes = uint64_t{2} << 40;
constexpr uint64_t kMostAddress = uint64_t{1} << 57;

bool is_sound(const Contents& contents, uint64_t most_bytes) {
  uint64_t next = 0;
  return contents.bytes <= most_bytes &&
         std::ranges::all_of(contents.blocks, [&](const capture::Block& block) {
           return block.index >= std::exchange(next, block.index + 1) &&
                  block.index < contents.block_count() && block.stored_bytes <= 2 * kBlockBytes &&
                  block.file_offset < kMostAddress;
         });
}

bool is_sound(const Region& region, const capture::Start& start) {
  const bool is_of_cuda = region.kind <= Region::Kind::kVariable;
  return region.kind <= Region::Kind::kImage &&
         is_of_cuda == (start.backend == KERNTAP_BACKEND_CUDA) && region.bytes() > 0 &&
         is_sound(region.before, kMostMemoryBytes) && region.address < kMostAddress &&
         region.found_in <= start.regions.size() &&
         std::ranges::all_of(
             region.loaded_addresses,
             [&region](uint64_t offset) { return offset < region.bytes(); });
}

bool is_sound(const Argument& argument, const capture::Start& start) {
  using enum Argument::Form;
  if (start.backend == KERNTAP_BACKEND_CUDA || argument.form == kValue) {
    return argument.form == kValue;
  }
  if (!argument.is_object()) {
    return argument.form == kLocal ||
           (argument.form == kPointer && argument.value.size() == sizeof(uint64_t)) ||
           (argument.form == kSampler && argument.sampler.size() == 3);
  }
  if (argument.region >= start.regions.size()) {
    return false;
  }
  const Region& region = start.regions[argument.region];
  return !region.has_address() && argument.offset <= region.bytes() &&
         argument.bytes <= region.bytes() - argument.offset &&
         (argument.form == kBuffer || argument.image.bytes() == argument.bytes);
}

/// Whether the arguments that use a buffer or an image together have all of its bytes.
bool are_objects_covered(const capture::Start& start) {
  std::vector<const Argument*> objects;
  for (const Argument& argument : start.arguments) {
    if (argument.is_object()) {
      objects.push_back(&argument);
    }
  }
  std::ranges::sort(objects, {}, &Argument::offset);
  std::vector<uint64_t> covered(start.regions.size());
  for (const Argument* argument : objects) {
    if (uint64_t& end = covered[argument->region]; argument->offset <= end) {
      end = std::max(end, argument->offset + argument->bytes);
    }
  }
  return std::ranges::equal(start.regions, covered, [](const Region& region, uint64_t end) {
    return region.has_address() || end == region.bytes();
  });
}

bool is_sound(const capture::Start& start) {
  const size_t dimensions = start.grid.size();
  const bool has_geometry = start.backend == KERNTAP_BACKEND_CUDA
                                ? dimensions == 3 && start.block.size() == 3
                                : start.backend == KERNTAP_BACKEND_OPENCL && dimensions >= 1 &&
                                      dimensions <= 3 &&
                                      (start.block.empty() || start.block.size() == dimensions) &&
                                      (start.offset.empty() || start.offset.size() == dimensions);
  uint64_t memory_bytes = 0;
  return has_geometry && is_sound(start.binary, kMostCodeBytes) &&
         is_sound(start.source, kMostCodeBytes) &&
         std::ranges::all_of(start.regions,
                             [&](const Region& region) {
                               return is_sound(region, start) &&
                                      (memory_bytes += region.bytes()) <= kMostMemoryBytes;
                             }) &&
         std::ranges::all_of(start.settings,
                             [](const capture::Setting& setting) {
                               return !setting.values.empty() && setting.values.size() <= 4;
                             }) &&
         std::ranges::all_of(start.arguments,
                             [&](const Argument& argument) { return is_sound(argument, start); }) &&
         are_objects_covered(start);
}

bool is_sound(const capture::End& end, const capture::Start& start) {
  if (end.kind != capture::End::Kind::kFinished) {
    return end.kind < capture::End::Kind::kMissing && end.after.empty();
  }
  return std::ranges::equal(
      end.after, start.regions, [](const Contents& after, const Region& region) {
        return after.bytes == region.bytes() && is_sound(after, kMostMemoryBytes);
      });
}

/// Returns the damage, or an empty text.
std::string parse_capture(std::string_view bytes, Capture& made) {
  if (!bytes.starts_with(capture::kFileMagic)) {
    return "it does not begin as a capture of this kerntap does";
  }
  bytes.remove_prefix(capture::kFileMagic.size());
  const std::optional<std::string_view> start = capture::take_entry(bytes);
  if (!start || !capture::unpack(*start, made.start) ||
      (made.start.refusal.empty() && !is_sound(made.start))) {
    return "its description of the launch is cut short or altered";
  }
  if (!made.start.refusal.empty()) {
    made.start.regions.clear();  // They have not been checked.
  }
  if (bytes.empty()) {
    return "";
  }
  const std::optional<std::string_view> end = capture::take_entry(bytes);
  const bool is_whole =
      end && bytes.empty() && capture::unpack(*end, made.end) && is_sound(made.end, made.start);
  return is_whole ? "" : "its list of the results is cut short or altered";
}

/// The name of its process's file.
fs::path process_path_of(const fs::path& capture_path) {
  return capture_path.parent_path() / capture_path.stem().stem();
}

}  // namespace

const Kernel* Capture::kernel() const {
  const Kernel* found =
      process != nullptr ? process->catalog().kernel(start.kernel).kernel : nullptr;
  return found != nullptr && found->symbol == start.symbol ? found : nullptr;
}

Capture load_capture(const fs::path& path) {
  Capture made{.path = path};
  const std::string number = path.stem().extension();
  std::from_chars(number.data() + (number.empty() ? 0 : 1), number.data() + number.size(), made.id);
  try {
    const File file(path);
    std::string bytes(std::min(file.size(), kMostFileBytes), '\0');
    bytes.resize(file.read_at(bytes.data(), bytes.size(), 0));
    made.damage = parse_capture(bytes, made);
  } catch (const TraceError& error) {
    made.damage = error.what();
  }
  if (!made.damage.empty()) {
    made.start = {};
    made.end = {};
  } else if (made.can_run()) {
    cut_out_voids(made);
  }
  return made;
}

std::vector<Capture> find_captures(const Trace& trace) {
  std::map<fs::path, const Process*> processes;
  for (const auto& process : trace.processes()) {
    processes.emplace(process->path().filename(), process.get());
  }
  std::vector<Capture> captures;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(trace.folder(), ignored)) {
    if (entry.path().extension() == capture::kFileSuffix && is_plain_file(entry.path())) {
      Capture& one = captures.emplace_back(load_capture(entry.path()));
      one.process = processes[process_path_of(entry.path()).filename()];
      one.id += one.process != nullptr ? one.process->first_id() : 0;
    }
  }
  std::ranges::sort(captures, {}, [](const Capture& one) { return std::tie(one.id, one.path); });
  return captures;
}

const capture::Block* block_at(const Contents& contents, uint64_t index) {
  const auto found = std::ranges::lower_bound(contents.blocks, index, {}, &capture::Block::index);
  return found != contents.blocks.end() && found->index == index ? &*found : nullptr;
}

BlockFile::BlockFile(const Capture& capture)
    : path_(process_path_of(capture.path) += capture::kBlockFileSuffix),
      file_(is_plain_file(path_)
                ? path_
                : throw TraceError(path_.string() +
                                   ": is missing, and holds the capture's memory")) {}

void BlockFile::read(const capture::Block& block, std::span<char> out) const {
  std::string stored(block.stored_bytes, '\0');
  if (file_.read_at(stored.data(), stored.size(), block.file_offset) != stored.size() ||
      !capture::decompress(stored, out) || capture::hash_of(capture::view_of(out)) != block.hash) {
    throw TraceError(fmt::format("{}: is damaged or cut short at byte {}; capture the launch again",
                                 path_.string(), block.file_offset));
  }
}

std::string BlockFile::part(const Contents& contents, uint64_t offset, uint64_t bytes) const {
  const uint64_t begin = offset - (offset % kBlockBytes);
  const uint64_t end =
      std::min(contents.bytes, (offset + bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes);
  std::string blocks(end - begin, '\0');
  for (uint64_t at = begin; at < end; at += kBlockBytes) {
    if (const capture::Block* block = block_at(contents, at / kBlockBytes)) {
      read(*block, std::span(blocks).subspan(at - begin, std::min(kBlockBytes, end - at)));
    }
  }
  blocks.erase(0, offset - begin).resize(bytes);
  return blocks;
}

}  // namespace kerntap::read
