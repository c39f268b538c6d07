// Tells the user's own code from that of packages and frameworks.
//
// The rules look only at the names that the trace holds, and never at this machine's files, so a
// trace reads the same everywhere.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "read/symbols/site.hpp"

namespace kerntap::read {

struct Ownership {
  Owner owner = Owner::kUser;
  std::string package;     ///< As in Site.
  std::string short_file;  ///< The file without the folders that lead to its package or project.
};

/// Judges an interpreter's frame by its file. `directory` is where the program ran.
Ownership python_ownership(const CodeLine& code, std::string_view directory);

/// Judges a native frame by its source file, its function and its module.
Ownership native_ownership(const CodeLine& code, const std::string& module,
                           std::string_view directory);

/// Whether a frame that looks like the user's may still be a launcher script or a library's
/// generated code, which only the frames around it can tell.
bool depends_on_neighbours(const Site& site);

/// Decides that for the frame at `index` of a stack, which has its innermost frame first.
bool is_made_by_a_library(std::span<const Site* const> stack, size_t index);

/// torch.compile rewrites a function so that it calls compiled code in place of its own lines. Such
/// a frame has the line of the function's definition, and not that of any call. If the frame at
/// `index` is one, this returns the index of the frame that called the compiled function, and
/// otherwise `index` itself.
size_t skip_compiled_function(std::span<const Site* const> stack, size_t index);

/// Whether native code belongs to kerntap or to a vendor's runtime. Such frames lie between the
/// program's call and the tap, and no stack shows them.
bool is_runtime_module(const std::string& module);
bool is_runtime_code(const CodeLine& code);
bool is_kerntap_module(std::string_view module);

}  // namespace kerntap::read
