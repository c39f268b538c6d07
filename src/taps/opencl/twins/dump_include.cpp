#include "taps/opencl/twins/dump_include.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "taps/common/own_path.hpp"
#include "taps/common/whole_file.hpp"
#include "taps/opencl/source/build_options.hpp"

namespace kerntap::opencl {
namespace {

constexpr std::string_view kHeader = "kerntap/dump.cl";
constexpr size_t kMostFiles = 1024;

/// The file names that follow `include`, even in code that the preprocessor would skip.
std::vector<std::string> included_names(std::string_view source) {
  constexpr std::string_view kWord = "include";
  std::vector<std::string> names;
  for (size_t at = source.find(kWord); at != std::string_view::npos;
       at = source.find(kWord, at + 1)) {
    const size_t open = source.find_first_not_of(" \t", at + kWord.size());
    if (open != std::string_view::npos && (source[open] == '<' || source[open] == '"')) {
      const std::string_view rest = source.substr(open + 1, 4096);
      names.emplace_back(rest.substr(0, rest.find_first_of(">\"\n")));
    }
  }
  return names;
}

}  // namespace

DumpInclude find_dump_include(std::vector<std::string> sources, const std::string& options) {
  std::vector<std::string> folders = BuildOptions(options).folders;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (size_t index = 0; index < sources.size() && seen.size() < kMostFiles; ++index) {
    for (const std::string& name : included_names(std::exchange(sources[index], {}))) {
      std::string path;
      struct stat status{};
      const bool found = std::ranges::any_of(folders, [&](const std::string& folder) {
        path = name.starts_with('/') ? name : std::string(folder).append("/").append(name);
        return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
      });
      if (name.ends_with(kHeader)) {
        return found ? DumpInclude::kOwn : DumpInclude::kMissing;
      }
      if (found && seen.emplace(status.st_dev, status.st_ino).second) {
        sources.push_back(taps::read_whole_file(path));
        folders.push_back(path.substr(0, path.rfind('/')));
      }
    }
  }
  return DumpInclude::kNone;
}

const std::string& dump_include_option() {
  static const std::string& option = *[] {
    const std::string folder = taps::own_folder() + "/include";
    return new std::string(folder.find(' ') == std::string::npos ? " -I " + folder
                                                                 : " -I \"" + folder + '"');
  }();
  return option;
}

}  // namespace kerntap::opencl
