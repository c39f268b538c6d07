// The file in which `kerntap run` saves the functions and lines of a trace's native frames.
#pragma once

#include <cstdint>
#include <string_view>

namespace kerntap::format {

/// The file is kMagic and then a list of modules, encoded as in format/codec.hpp.
struct SymbolFile {
  static constexpr std::string_view kSuffix = ".ktsym";
  static constexpr std::string_view kMagic = "\x89KNTSYM1";

  struct Module {
    std::string_view path;  ///< As in its ModuleRecord, and so is the build id.
    std::string_view build_id;
    std::string_view places;
    void fields(auto&& io) { io(path, build_id, places); }
  };

  /// An address has a place for its own code, and then one for each call that the code was inlined
  /// into. What is unknown is empty or 0.
  struct Place {
    uint64_t address = 0;
    std::string_view function;
    std::string_view file;
    uint64_t line = 0;
    void fields(auto&& io) { io(address, function, file, line); }
  };
};

}  // namespace kerntap::format
