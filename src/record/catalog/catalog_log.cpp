#include "record/catalog/catalog_log.hpp"

namespace kerntap::record {

void CatalogLog::add(format::RecordKind kind, std::string_view payload) {
  const size_t bytes = 1 + format::kMaxVarintBytes + payload.size();
  if (records_.make_room(bytes)) {
    records_.append(kind, payload);
    bytes_ += bytes;
  } else {
    file_.count(KERNTAP_COUNTER_LOST_CATALOG);
  }
}

uint64_t CatalogLog::add_blob(uint64_t new_id, std::string_view bytes) {
  // Small pieces leave little of a chunk empty, and a reader needs only one in memory at a time.
  constexpr size_t kPieceBytes = 4000;
  const uint64_t hash = std::hash<std::string_view>()(bytes);
  if (const auto known = blob_ids_.find(hash); known != blob_ids_.end()) {
    return known->second;
  }
  if (is_full(bytes.size())) {
    return new_id;
  }
  format::BlobRecord blob{.id = new_id, .bytes = bytes.size()};
  for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    const format::BlobPieceRecord piece{.id = new_id, .bytes = bytes.substr(at, kPieceBytes)};
    if (!blobs_.make_room(Lane::room_for(piece))) {
      file_.count(KERNTAP_COUNTER_LOST_CATALOG);
      return new_id;
    }
    if (at == 0) {
      std::tie(blob.chunk, blob.offset) = blobs_.position();
    }
    blobs_.append(piece);
  }
  bytes_ += bytes.size();
  add(blob);
  return blob_ids_[hash] = new_id;
}

}  // namespace kerntap::record
