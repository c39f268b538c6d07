// Captures one launch, on any back end. The tap describes the launch, waits for the device and
// reads its memory. This class follows the pointers, and writes the files:
//
//   LaunchCapture capture(start);
//   if (capture.begin([&] { describe(capture.start()); capture.save_inputs(memory, map); })) {
//     ...launch the kernel, and wait for it...
//     capture.finish(ending, memory);
//   }
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "probes/capture/address_map.hpp"
#include "probes/capture/capture_files.hpp"

namespace kerntap::probes {

/// How a tap reads the memory of a capture's regions.
class CapturedMemory {
 public:
  virtual ~CapturedMemory() = default;

  /// Copies a part of the region with that index to the host. Several threads call it at once. It
  /// throws Refused.
  virtual void read(size_t index, const capture::Region& region, uint64_t offset,
                    std::span<char> out) = 0;

  /// For each of the region's first blocks, whether it is known to be all zeros. The others are
  /// read to find that out.
  virtual std::vector<bool> zero_blocks(const capture::Region& /*region*/) { return {}; }

  /// Asks the driver which allocation holds the address. This is for an argument that points
  /// outside all recorded allocations.
  virtual std::optional<AddressMap::Piece> allocation_at(uint64_t /*address*/) { return {}; }
};

/// How long a capture waits for the device: as long as the user has said, or else `usual_ns`.
int64_t capture_patience_ns(int64_t usual_ns = 30'000'000'000);

/// What a look at some work on a device shows. The error is that of work that has failed.
struct Progress {
  bool has_ended = false;
  std::string error;
};

/// Looks again and again until the work has ended, or until the patience has run out.
capture::End wait_for(int64_t patience_ns, const std::function<Progress()>& look);

/// Throws Refused unless `ending` says that the work in front of a launch has finished.
void require_earlier_work_finished(const capture::End& ending);

class LaunchCapture {
 public:
  explicit LaunchCapture(capture::Start start) : start_(std::move(start)) {}

  [[nodiscard]] capture::Start& start() { return start_; }

  /// Runs `describe`, and then writes the start. If that throws Refused or runs out of memory, it
  /// writes the refusal instead and returns false.
  bool begin(const std::function<void()>& describe) noexcept;

  /// Writes that the launch cannot be captured.
  void refuse(const std::string& reason) noexcept;

  // `describe` calls the next two, and calls `save_inputs` last.

  [[nodiscard]] capture::Contents store(std::string_view code) { return files_->store(code); }

  /// Saves the regions that the tap has listed, those that the arguments point to, and those that
  /// any pointer in the saved memory leads to.
  void save_inputs(CapturedMemory& memory, const AddressMap& map);

  /// Writes how the launch ended. If it has finished, this also saves what it has changed.
  void finish(capture::End ending, CapturedMemory& memory) noexcept;

 private:
  void add_piece(CapturedMemory& memory, const AddressMap::Piece& piece, uint64_t found_in);
  void follow_arguments(CapturedMemory& memory, const AddressMap& map);
  [[nodiscard]] std::vector<capture::Chunk> chunks_from(size_t first, CapturedMemory& memory) const;
  std::vector<capture::Contents> save_results(CapturedMemory& memory);

  capture::Start start_;
  std::unique_ptr<CaptureFiles> files_;
  std::set<uint64_t> seen_addresses_;  ///< Those at which a region or an unreadable piece begins.
};

}  // namespace kerntap::probes
