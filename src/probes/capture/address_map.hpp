// Tells which piece of the program's memory a pointer leads to.
//
// A piece is the least that is known to hold all that the pointer may be used for. It is a tensor
// of PyTorch's pool where that is known, and otherwise a whole allocation. Mappings that follow
// each other count as one allocation, because a tensor of an expandable segment can span several.
#pragma once

#include <cstdint>
#include <vector>

#include "format/captures/capture.hpp"
#include "record/recorder.h"

namespace kerntap::probes {

/// The process's allocations and OpenCL objects that are live now, sorted by address.
std::vector<kerntap_allocation> live_allocations();

class AddressMap {
 public:
  struct Piece {
    uint64_t address;
    uint64_t bytes;
    capture::Region::Kind kind;
    /// Whether it is a part of a pool that no tensor uses. Stale pointers often lead there.
    bool is_spare = false;
    /// Whether another process, a graph or a module owns the memory, and so may be writing it.
    bool is_borrowed = false;
  };

  /// Maps the memory of one back end. A CUDA graph goes on using tensors that the pool has taken
  /// back, so `knows_tensors` must be false for its kernels.
  AddressMap(kerntap_backend backend, bool knows_tensors);

  /// Null if the address is in no piece.
  [[nodiscard]] const Piece* find(uint64_t address) const {
    return address - lowest_ < span_ ? search(address) : nullptr;
  }

  /// The first piece that begins above the address and is not spare, or null.
  [[nodiscard]] const Piece* next_used(uint64_t address) const;

  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  [[nodiscard]] const Piece* search(uint64_t address) const;
  void add_divided(const Piece& whole, const std::vector<kerntap_allocation>& tensors);

  std::vector<Piece> pieces_;  ///< They are sorted, and do not overlap.
  uint64_t lowest_ = 0;
  uint64_t span_ = 0;
};

}  // namespace kerntap::probes
