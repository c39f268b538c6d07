#include "probes/capture/address_map.hpp"

#include <algorithm>
#include <optional>

namespace kerntap::probes {
namespace {

using Kind = capture::Region::Kind;

/// Spare memory is cut into pieces of this size, so that a stale pointer adds little to a capture.
constexpr uint64_t kSparePieceBytes = uint64_t{32} << 20;

std::vector<kerntap_allocation> listed_by(void (*list)(kerntap_allocation_visitor, void*)) {
  std::vector<kerntap_allocation> all;
  list([](const kerntap_allocation* one,
          void* user) { static_cast<std::vector<kerntap_allocation>*>(user)->push_back(*one); },
       &all);
  std::ranges::sort(all, {}, &kerntap_allocation::address);
  return all;
}

/// It returns nothing for memory that the back end's kernels cannot reach through an address.
std::optional<Kind> kind_of(const kerntap_allocation& allocation, kerntap_backend backend) {
  const kerntap_memory_kind kind = allocation.kind;
  if (allocation.backend != backend || kind == KERNTAP_MEMORY_OBJECT ||
      kind == KERNTAP_MEMORY_SUB_OBJECT) {
    return std::nullopt;
  }
  if (backend == KERNTAP_BACKEND_OPENCL) {
    return kind != KERNTAP_MEMORY_BORROWED ? std::optional(Kind::kShared) : std::nullopt;
  }
  if (kind == KERNTAP_MEMORY_HOST) {
    return Kind::kHost;
  }
  return kind == KERNTAP_MEMORY_MANAGED ? Kind::kManaged : Kind::kDevice;
}

std::vector<AddressMap::Piece> whole_allocations(kerntap_backend backend) {
  std::vector<AddressMap::Piece> wholes;
  bool follows_mapping = false;
  for (const kerntap_allocation& allocation : live_allocations()) {
    const std::optional<Kind> kind = kind_of(allocation, backend);
    const uint64_t end = wholes.empty() ? 0 : wholes.back().address + wholes.back().bytes;
    if (!kind || allocation.address < end) {
      continue;
    }
    if (allocation.is_mapping != 0 && follows_mapping && allocation.address == end) {
      wholes.back().bytes += allocation.bytes;
    } else {
      wholes.push_back({.address = allocation.address,
                        .bytes = allocation.bytes,
                        .kind = *kind,
                        .is_borrowed = allocation.kind == KERNTAP_MEMORY_BORROWED});
    }
    follows_mapping = allocation.is_mapping != 0;
  }
  return wholes;
}

}  // namespace

std::vector<kerntap_allocation> live_allocations() {
  return listed_by(kerntap_recorder_list_allocations);
}

AddressMap::AddressMap(kerntap_backend backend, bool knows_tensors) {
  const std::vector<kerntap_allocation> tensors = knows_tensors
                                                      ? listed_by(kerntap_recorder_list_pool_blocks)
                                                      : std::vector<kerntap_allocation>();
  for (const Piece& whole : whole_allocations(backend)) {
    add_divided(whole, tensors);
  }
  if (!pieces_.empty()) {
    lowest_ = pieces_.front().address;
    span_ = pieces_.back().address + pieces_.back().bytes - lowest_;
  }
}

void AddressMap::add_divided(const Piece& whole, const std::vector<kerntap_allocation>& tensors) {
  const uint64_t end = whole.address + whole.bytes;
  auto tensor = std::ranges::lower_bound(tensors, whole.address, {}, &kerntap_allocation::address);
  if (tensor == tensors.end() || tensor->address >= end) {
    pieces_.push_back(whole);
    return;
  }
  for (uint64_t at = whole.address; at < end; at += pieces_.back().bytes) {
    while (tensor != tensors.end() && tensor->address + tensor->bytes <= at) {
      ++tensor;
    }
    const uint64_t next = tensor != tensors.end() ? std::min(tensor->address, end) : end;
    const bool is_spare = at < next;
    const uint64_t piece_end = is_spare ? std::min(next, at + kSparePieceBytes)
                                        : std::min(end, tensor->address + tensor->bytes);
    pieces_.push_back(
        {.address = at, .bytes = piece_end - at, .kind = whole.kind, .is_spare = is_spare});
  }
}

const AddressMap::Piece* AddressMap::search(uint64_t address) const {
  const auto after = std::ranges::upper_bound(pieces_, address, {}, &Piece::address);
  const Piece& piece = *std::prev(after);
  return address - piece.address < piece.bytes ? &piece : nullptr;
}

const AddressMap::Piece* AddressMap::next_used(uint64_t address) const {
  const auto found =
      std::find_if(std::ranges::upper_bound(pieces_, address, {}, &Piece::address), pieces_.end(),
                   [](const Piece& piece) { return !piece.is_spare; });
  return found != pieces_.end() ? &*found : nullptr;
}

}  // namespace kerntap::probes
