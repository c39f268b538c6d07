// Finds the files that a kernel's source includes, so that a change in one of them invalidates the
// cached build.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerntap::compute {

/// A compiler's options, as words. Quotes keep spaces.
std::vector<std::string> words_of(std::string_view options);

/// The folder that holds kerntap/dump.cuh and kerntap/dump.cl.
const std::string& dump_header_folder();

/// The files that a source may include, from the working folder and those that its options name.
struct Includes {
  std::string digest;       ///< A digest of their paths and contents.
  bool is_complete = true;  ///< It is false if a macro names one of the files.
  bool has_dumps = false;
};

Includes find_includes(const std::string& source, const std::string& options);

}  // namespace kerntap::compute
