// A native frame is stored as an address within a file. The reader turns that into a function and
// a line.
#pragma once

#include <cstdint>
#include <optional>

#include "format/records.hpp"
#include "record/session.hpp"

namespace kerntap::record {

/// Defines the module that holds an address of the calling thread's stack. Returns nothing for code
/// that lies in no file, such as that of a JIT compiler.
std::optional<format::FrameItem> native_frame(Session& session, uintptr_t address);

}  // namespace kerntap::record
