// Writes a label's values as a .npy file.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "features/dumps/dumps.hpp"
#include "read/dumps/npy.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kPieceBytes = 65'536;

kerntap_type stored_type(kerntap_type type, bool hex) {
  if (hex) {
    return static_cast<kerntap_type>(KERNTAP_TYPE_UINT8 +
                                     std::countr_zero(KERNTAP_TYPE_BYTES(type)));
  }
  if (type == KERNTAP_TYPE_INT4 || type == KERNTAP_TYPE_UINT4) {
    return static_cast<kerntap_type>(type + 1);
  }
  const bool is_known = type != KERNTAP_TYPE_FLOAT8_E5M2 &&
                        std::ranges::count(read::kNpyTypes, type, &read::NpyType::type) > 0;
  return is_known || KERNTAP_TYPE_IS_INTEGER(type) ? type : KERNTAP_TYPE_FLOAT32;
}

/// The bits of a narrow number as a float32, or of a 4-bit integer as a byte.
uint32_t widened(const read::DumpValue& value) {
  const auto bits = static_cast<uint32_t>(value.bits);
  if (!value.is_integer()) {
    return kerntap_dump_widen(value.type, bits);
  }
  return value.is_negative() ? bits | ~15U : bits;
}

std::string header_text(kerntap_type type, std::span<const uint64_t> extents) {
  constexpr size_t kFrontBytes = 10;
  constexpr size_t kAlignment = 64;
  const auto* known = std::ranges::find(read::kNpyTypes, type, &read::NpyType::type);
  std::string text =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': {}, }}",
                  known != read::kNpyTypes.end() ? known->code : "V16", tuple_text(extents));
  text.append(kAlignment - 1 - ((kFrontBytes + text.size()) % kAlignment), ' ') += '\n';
  const std::string front = {1, 0, static_cast<char>(text.size()),
                             static_cast<char>(text.size() >> 8)};
  return std::string(read::kNpyMagic) + front + text;
}

}  // namespace

void write_npy(const DumpSet& set, const DumpShape& shape, bool hex, const Sink& write) {
  const kerntap_type stored = stored_type(shape.type, hex);
  write(header_text(stored, shape.extents));
  std::string out;
  for (const HeldRow& row : set.rows()) {
    for (uint64_t index = 0; index < row.size; ++index) {
      if (hex || stored == shape.type) {
        out += set.bytes(row, index);
      } else {
        const uint32_t bits = widened(set.value(row, index));
        out.append(reinterpret_cast<const char*>(&bits), KERNTAP_TYPE_BYTES(stored));
      }
      if (out.size() >= kPieceBytes) {
        write(out);
        out.clear();
      }
    }
  }
  write(out);
}

}  // namespace kerntap::tool
