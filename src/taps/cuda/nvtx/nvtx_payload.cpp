#include "taps/cuda/nvtx/nvtx_payload.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "taps/common/survive.hpp"

namespace kerntap::cuda {
namespace {

// These numbers are those of nvToolsExtPayload.h.
constexpr uint64_t kGivesName = 1 << 1;
constexpr uint64_t kGivesEntryCount = 1 << 5;
constexpr uint64_t kGivesPacking = 1 << 7;
constexpr uint64_t kGivesId = 1 << 8;
constexpr uint64_t kFirstGeneratedId = uint64_t{1} << 32;

constexpr uint64_t kIsPointer = (1 << 1) | (1 << 8);
constexpr uint64_t kIsRelative = (1 << 2) | (1 << 3);
constexpr uint64_t kArrayKind = 7 << 4;
constexpr uint64_t kFixedArray = 1 << 4;
constexpr uint64_t kTerminatedArray = 2 << 4;
constexpr uint64_t kIsMessage = 1 << 10;

constexpr uint64_t kCString = 75;
constexpr uint64_t kUtf8String = 76;
constexpr uint64_t kRegisteredString = 80;

/// The size of a scalar type, which is also its alignment. It is 0 for any other type.
uint64_t scalar_bytes(uint64_t type) {
  // C's own types and the integers of fixed width are numbered from 1.
  constexpr auto kBasic = std::to_array<uint8_t>(
      {0, 1, 1, 2, 2, 4, 4, 8, 8, 8, 8, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 16, 8, 8, 4, 1, 2, 4});
  // These are a byte, floats of 16, 32 and 64 bits, a category, a color, and the ids of a scope, a
  // process and a thread.
  constexpr auto kOthers = std::to_array<std::pair<uint64_t, uint64_t>>({{32, 1},
                                                                         {42, 2},
                                                                         {43, 4},
                                                                         {44, 8},
                                                                         {68, 4},
                                                                         {69, 4},
                                                                         {70, 8},
                                                                         {71, 4},
                                                                         {72, 8},
                                                                         {73, 4},
                                                                         {74, 8}});
  if (type < kBasic.size()) {
    return kBasic.at(type);
  }
  const auto* other = std::ranges::find(kOthers, type, &std::pair<uint64_t, uint64_t>::first);
  return other != kOthers.end() ? other->second : 0;
}

/// Where an entry lies in its payload.
struct EntryPlace {
  uint64_t offset = 0;
  uint64_t element_bytes = 0;  ///< 0 if the tap does not know the type.
  uint64_t count = 0;          ///< 0 if it varies from one payload to the next.
  bool is_pointer = false;
};

bool is_text(const SchemaEntry& entry) {
  return entry.type == kCString || entry.type == kUtf8String || entry.type == kRegisteredString;
}

/// Gives the entry's element size and count, but not its offset.
EntryPlace shape_of(const SchemaEntry& entry) {
  const uint64_t array = entry.flags & kArrayKind;
  const bool is_plain_text = is_text(entry) && array == 0 && entry.length == 0;
  if ((entry.flags & kIsRelative) != 0) {
    return {};
  }
  if ((entry.flags & kIsPointer) != 0 || is_plain_text) {
    return {.element_bytes = sizeof(void*), .count = 1, .is_pointer = true};
  }
  if (entry.type == kCString || entry.type == kUtf8String) {
    return {.element_bytes = 1, .count = array <= kFixedArray ? entry.length : 0};
  }
  const uint64_t count = array == kFixedArray ? entry.length : 0;
  return {.element_bytes = scalar_bytes(entry.type), .count = array == 0 ? 1 : count};
}

/// Whether an entry is a string that ends at a zero byte or with its array, or points to the first.
bool is_readable_text(const SchemaEntry& entry, const EntryPlace& place) {
  const uint64_t array = entry.flags & kArrayKind;
  if (place.is_pointer) {
    return is_text(entry) && entry.length == 0 && (array == 0 || array == kTerminatedArray) &&
           (entry.type != kRegisteredString || (entry.flags & kIsPointer) == 0);
  }
  return is_text(entry) && place.element_bytes == 1 && array <= kTerminatedArray;
}

std::optional<EntryPlace> find_message(const SchemaAttributes& schema) {
  const bool is_counted = (schema.given & kGivesEntryCount) != 0 && schema.entry_count != 0;
  const uint64_t packing =
      (schema.given & kGivesPacking) != 0 && schema.packing != 0 ? schema.packing : UINT64_MAX;
  std::optional<uint64_t> end = 0;  // It is unknown behind an entry of unknown size.
  for (size_t index = 0; is_counted ? index < schema.entry_count : schema.entries[index].type != 0;
       ++index) {
    const SchemaEntry& entry = schema.entries[index];
    EntryPlace place = shape_of(entry);
    const uint64_t alignment = std::clamp<uint64_t>(place.element_bytes, 1, packing);
    const bool is_placed = entry.offset != 0 || end.has_value();
    place.offset = entry.offset != 0 ? entry.offset
                                     : (end.value_or(0) + alignment - 1) / alignment * alignment;
    if ((entry.flags & kIsMessage) != 0) {
      return is_placed && is_readable_text(entry, place) ? std::optional(place) : std::nullopt;
    }
    const uint64_t bytes = place.element_bytes * place.count;
    end = is_placed && bytes != 0 ? std::optional(place.offset + bytes) : std::nullopt;
  }
  return std::nullopt;
}

std::string message_at(const EntryPlace& place, const Payload& payload) {
  if (payload.data == nullptr || place.offset + place.element_bytes > payload.bytes) {
    return "";
  }
  const char* text = payload.data + place.offset;
  if (place.is_pointer) {
    uintptr_t address = 0;
    std::memcpy(&address, text, sizeof address);
    return address != 0 ? reinterpret_cast<const char*>(address) : "";
  }
  const uint64_t room = payload.bytes - place.offset;
  return {text, strnlen(text, place.count != 0 ? std::min(place.count, room) : room)};
}

struct Schema {
  std::string name;
  std::optional<EntryPlace> message;
};

struct Schemas {
  std::mutex mutex;
  std::map<std::pair<const void*, uint64_t>, Schema> by_domain_and_id;
  uint64_t next_id = kFirstGeneratedId;
};

}  // namespace

uint64_t register_schema(const void* domain, const SchemaAttributes& attributes) {
  const bool is_named = (attributes.given & kGivesName) != 0 && attributes.name != nullptr;
  Schema schema{.name = is_named ? attributes.name : "",
                .message = attributes.entries != nullptr ? find_message(attributes) : std::nullopt};
  auto& schemas = taps::immortal<Schemas>();
  const std::scoped_lock lock(schemas.mutex);
  const bool has_id = (attributes.given & kGivesId) != 0 && attributes.id != 0;
  const uint64_t id = has_id ? attributes.id : schemas.next_id++;
  schemas.by_domain_and_id.insert_or_assign({domain, id}, std::move(schema));
  return id;
}

std::string name_in(const void* domain, std::span<const Payload> payloads) {
  auto& schemas = taps::immortal<Schemas>();
  const std::scoped_lock lock(schemas.mutex);
  std::string name;
  for (const Payload& payload : payloads) {
    const auto found = schemas.by_domain_and_id.find({domain, payload.schema});
    if (found == schemas.by_domain_and_id.end()) {
      continue;
    }
    const Schema& schema = found->second;
    if (schema.message) {
      return message_at(*schema.message, payload);
    }
    name = name.empty() ? schema.name : name;
  }
  return name;
}

}  // namespace kerntap::cuda
