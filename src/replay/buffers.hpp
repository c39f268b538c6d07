// Divides a capture's memory into the buffers that a user knows, and names them.
//
// The driver knows neither where an array ends nor what it holds. So a buffer reaches from an
// argument's pointer to the next such pointer, or else to the end of its region. Its type comes
// from the kernel's parameter, or from the user.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kerntap/dump/wire.h"
#include "read/captures/capture.hpp"

namespace kerntap::replay {

/// Every byte of a capture's regions is in at least one buffer.
struct Buffer {
  /// The parameter's name, such as "y", "arg2", or "arg0+16" for a pointer inside a struct. It is
  /// different for each buffer of a capture.
  std::string name;
  std::vector<std::string> aliases;  ///< The names of other arguments with the same pointer.
  std::string origin;                ///< For people, how the kernel gets to it.
  size_t region = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  std::optional<kerntap_type> type;
  std::vector<uint64_t> rows;  ///< For an image, the extents in front of a pixel's channels.

  [[nodiscard]] uint64_t element_bytes() const { return type ? KERNTAP_TYPE_BYTES(*type) : 1; }
};

/// An element type that the user has stated. Without a name, it is for every buffer whose own type
/// is unknown or has one byte.
struct StatedType {
  std::string name;
  kerntap_type type;
};

/// Throws ReplayError if a stated name is no buffer's.
std::vector<Buffer> buffers_of(const read::Capture& capture, const std::vector<StatedType>& types);

}  // namespace kerntap::replay
