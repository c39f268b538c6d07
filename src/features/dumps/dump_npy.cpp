// Writes a label's values as a .npy file.
#include <bit>

#include "features/dumps/dumps.hpp"
#include "read/dumps/npy.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kPieceBytes = 65'536;

/// The type of unsigned integer that has the size of `type`.
kerntap_type type_of_bits(kerntap_type type) {
  return static_cast<kerntap_type>(KERNTAP_TYPE_UINT8 + std::countr_zero(KERNTAP_TYPE_BYTES(type)));
}

}  // namespace

void write_npy(const DumpSet& set, const DumpShape& shape, bool hex, const Sink& write) {
  const kerntap_type type = hex ? type_of_bits(shape.type) : shape.type;
  write(read::npy_header(read::npy_type_for(type), shape.extents));
  std::string values;
  for (const HeldRow& row : set.rows()) {
    for (uint64_t index = 0; index < row.size; ++index) {
      values += set.bytes(row, index);
      if (values.size() >= kPieceBytes) {
        write(read::npy_values(type, values));
        values.clear();
      }
    }
  }
  write(read::npy_values(type, values));
}

}  // namespace kerntap::tool
