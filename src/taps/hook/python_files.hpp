// Tells which files of one kind a Python program has opened.
//
// Triton and PyOpenCL read compiled code from a cache, and hand the driver only its bytes. What the
// kernels' parameters are called is in other files beside that one. To search a large cache on a
// network disk for those bytes would take minutes, so the tap notes the path as Python opens it.
//
// Only the interpreter's own calls of `open` pass through the tap, which changes nothing in them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerntap::hook {

/// Begins to note the files whose paths end in `suffix`, which must be a literal. Call it once. It
/// does nothing in a process without an interpreter.
void watch_python_files(std::string_view suffix);

/// The paths of those that were opened for reading since the last call, oldest first.
std::vector<std::string> take_python_files();

}  // namespace kerntap::hook
