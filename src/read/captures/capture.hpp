// Finds and opens the captures of a trace. format/captures/capture.hpp describes what they hold.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "format/captures/capture.hpp"
#include "read/file/file.hpp"
#include "read/trace.hpp"

namespace kerntap::read {

/// A capture's own file. If it is not damaged, all of its indices and sizes fit together.
struct Capture {
  std::filesystem::path path;
  const Process* process = nullptr;  ///< It is null if the trace lacks the process's file.
  uint64_t id = 0;                   ///< That of its launch, as `log` gives it.
  std::string damage;                ///< If the file cannot be used, a clause that says why.
  capture::Start start;
  capture::End end;

  /// A stretch of a pool that is zeros before and after the launch, and is in no region. See
  /// pools.hpp. Its size is a multiple of kVoidPieceBytes.
  struct Void {
    uint64_t address;
    uint64_t bytes;
  };
  static constexpr uint64_t kVoidPieceBytes = uint64_t{128} << 20;
  std::vector<Void> voids;

  [[nodiscard]] bool can_run() const { return damage.empty() && start.refusal.empty(); }
  [[nodiscard]] bool has_reference() const { return end.kind == capture::End::Kind::kFinished; }
  [[nodiscard]] bool is_of_cuda() const { return start.backend == KERNTAP_BACKEND_CUDA; }

  /// Where a region lies. An OpenCL buffer or image has no address, so it gets one here that is far
  /// from any other.
  [[nodiscard]] uint64_t address_of(size_t region) const {
    const capture::Region& one = start.regions[region];
    return one.has_address() ? one.address : (uint64_t{1} << 62) + (uint64_t{region} << 42);
  }

  /// Its kernel in the process's catalog, or null.
  [[nodiscard]] const Kernel* kernel() const;
};

/// Reads one file, and leaves out what only a trace knows. Damage does not make it throw.
Capture load_capture(const std::filesystem::path& path);

/// The captures and refusals of a trace, sorted by id.
std::vector<Capture> find_captures(const Trace& trace);

/// Reads a capture's memory and code, and checks them. Any thread may use it. Its functions throw
/// TraceError if the bytes are missing or damaged.
class BlockFile {
 public:
  explicit BlockFile(const Capture& capture);

  /// `out` must have the block's size.
  void read(const capture::Block& block, std::span<char> out) const;

  /// Some of the bytes, which must lie within the contents.
  [[nodiscard]] std::string part(const capture::Contents& contents, uint64_t offset,
                                 uint64_t bytes) const;
  [[nodiscard]] std::string whole(const capture::Contents& contents) const {
    return part(contents, 0, contents.bytes);
  }

 private:
  std::filesystem::path path_;
  File file_;
};

/// The block with that index, or null if the bytes there are all zeros.
const capture::Block* block_at(const capture::Contents& contents, uint64_t index);

/// Its hash, which is empty for zeros.
inline capture::Hash hash_at(const capture::Contents& contents, uint64_t index) {
  const capture::Block* block = block_at(contents, index);
  return block != nullptr ? block->hash : capture::Hash();
}

}  // namespace kerntap::read
