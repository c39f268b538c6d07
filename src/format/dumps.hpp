// Finds the whole, sound records among a dump buffer's bytes. Kernels write those bytes, so their
// layout is in a public header.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "kerntap/dump/wire.h"

namespace kerntap::format {

static_assert(sizeof(kerntap_dump_header) == 80 && sizeof(kerntap_dump_control) == 1184);

/// Ends the name of a buffer that lies in a trace, after that of its process's file and a number.
inline constexpr std::string_view kDumpBufferSuffix = ".dumps";

inline constexpr size_t kDumpUnitBytes = KERNTAP_DUMP_UNIT;

struct DumpTypeName {
  kerntap_type type;
  std::string_view name;
};

inline constexpr auto kDumpTypes = std::to_array<DumpTypeName>({
    {KERNTAP_TYPE_FLOAT32, "float32"},
    {KERNTAP_TYPE_FLOAT16, "float16"},
    {KERNTAP_TYPE_BFLOAT16, "bfloat16"},
    {KERNTAP_TYPE_TFLOAT32, "tfloat32"},
    {KERNTAP_TYPE_FLOAT64, "float64"},
    {KERNTAP_TYPE_FLOAT8_E4M3, "float8_e4m3"},
    {KERNTAP_TYPE_FLOAT8_E5M2, "float8_e5m2"},
    {KERNTAP_TYPE_FLOAT4_E2M1, "float4_e2m1"},
    {KERNTAP_TYPE_COMPLEX64, "complex64"},
    {KERNTAP_TYPE_COMPLEX128, "complex128"},
    {KERNTAP_TYPE_BOOL, "bool"},
    {KERNTAP_TYPE_INT4, "int4"},
    {KERNTAP_TYPE_INT8, "int8"},
    {KERNTAP_TYPE_INT16, "int16"},
    {KERNTAP_TYPE_INT32, "int32"},
    {KERNTAP_TYPE_INT64, "int64"},
    {KERNTAP_TYPE_INT128, "int128"},
    {KERNTAP_TYPE_UINT4, "uint4"},
    {KERNTAP_TYPE_UINT8, "uint8"},
    {KERNTAP_TYPE_UINT16, "uint16"},
    {KERNTAP_TYPE_UINT32, "uint32"},
    {KERNTAP_TYPE_UINT64, "uint64"},
    {KERNTAP_TYPE_UINT128, "uint128"},
});

/// Empty if there is no such type.
constexpr std::string_view dump_type_name(unsigned type) {
  const auto* found = std::ranges::find(kDumpTypes, type, &DumpTypeName::type);
  return found != kDumpTypes.end() ? found->name : "";
}

/// One record. Its strings point into the bytes that it was found in.
struct Dump {
  kerntap_dump_header header;
  std::string_view bytes;
  std::string_view label;
  std::string_view file;
  std::string_view values;

  [[nodiscard]] unsigned threads() const {
    return static_cast<unsigned>(std::popcount(header.lanes));
  }
};

/// The record at the front of `bytes`, or nothing if there is no sound one.
inline std::optional<Dump> parse_dump(std::string_view bytes) {
  Dump dump{};
  kerntap_dump_header& header = dump.header;
  if (bytes.size() < sizeof header) {
    return std::nullopt;
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  const size_t front = KERNTAP_DUMP_FRONT_UNITS(header);
  const size_t value_bytes =
      size_t{dump.threads()} * header.count * KERNTAP_TYPE_BYTES(header.type);
  if (header.kind < KERNTAP_DUMP_FRAGMENT || header.kind > KERNTAP_DUMP_MISTAKE ||
      dump_type_name(header.type).empty() || value_bytes == 0 || header.stride == 0 ||
      uint64_t{header.count - 1} * header.stride >= KERNTAP_DUMP_MAX_TILE || header.grid_x == 0 ||
      header.grid_y == 0 || header.first_thread % 32 != 0 ||
      header.units != front + KERNTAP_DUMP_UNITS(value_bytes) ||
      header.units > bytes.size() / kDumpUnitBytes) {
    return std::nullopt;
  }
  dump.bytes = bytes.substr(0, header.units * kDumpUnitBytes);
  dump.label = bytes.substr(sizeof header, header.label_bytes);
  dump.file = bytes.substr(sizeof header + header.label_bytes, header.file_bytes);
  dump.values = bytes.substr(front * kDumpUnitBytes, value_bytes);
  return dump;
}

/// Calls `visit` with the whole records of an epoch from position `from` on, and returns the
/// position after the last. A device may be writing meanwhile. It stops at the first that is not
/// whole, unless it is to go `past_gaps`: those of threads that never finished.
template <typename Visit>
size_t scan_dumps(std::string_view records, uint32_t epoch, size_t from, bool past_gaps,
                  Visit visit) {
  const size_t units = records.size() / kDumpUnitBytes;
  for (size_t position = from; position < units;) {
    const std::string_view rest = records.substr(position * kDumpUnitBytes);
    const auto* words = reinterpret_cast<const uint32_t*>(rest.data());
    const bool whole =
        __atomic_load_n(words + 1, __ATOMIC_ACQUIRE) == epoch && words[0] == position;
    if (const std::optional<Dump> dump = whole ? parse_dump(rest) : std::nullopt) {
      visit(*dump);
      from = position += dump->header.units;
    } else if (past_gaps) {
      ++position;
    } else {
      break;
    }
  }
  return from;
}

}  // namespace kerntap::format
