// What the two ways of storing arguments have in common.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kerntap::record {

/// What the last launch with a list of arguments referred to. The reader keeps the same.
struct LastUse {
  uint32_t description = UINT32_MAX;
  uint32_t context = 0;
};

/// The list of arguments that a launch is to refer to. It is returned in two registers.
struct ChosenList {
  LastUse* last_use;  ///< It lasts until the next choice.
  uint32_t slot;
  bool is_new;  ///< Whether its record must be written first.
};

/// About what a description or a list takes in the file, beside its facts or its changes.
inline constexpr size_t kSlotRecordBytes = 6;

}  // namespace kerntap::record
