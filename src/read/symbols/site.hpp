// A place in the traced program, and whose code it is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerntap::read {

/// Whose code a frame runs. read/symbols/owners.hpp has the rules.
enum class Owner : uint8_t {
  kUser,
  kPackage,    ///< An installed package that builds on a framework, such as Transformers.
  kFramework,  ///< PyTorch, NumPy, Thrust, a standard library, generated code and the like.
};

/// A function with its file and line. What is unknown is empty.
struct CodeLine {
  std::string function;
  std::string file;
  std::optional<uint64_t> line;

  bool operator==(const CodeLine&) const = default;
};

/// A trace has one Site for each place, whichever of its processes and stacks name that place. So a
/// Site's address can serve as a key. Its texts come from the program, and may hold any bytes.
struct Site : CodeLine {
  static constexpr std::string_view kStandardLibrary = "python";
  static constexpr std::string_view kGenerated = "generated";

  Owner owner = Owner::kUser;
  /// The installed package or library that holds the code, such as "torch". It may also be one of
  /// the two names above, and is empty for the user's own code.
  std::string package;
  /// The short text for people: "train.py:42", relative to the folder in which the program ran, or
  /// "timm/layers/mlp.py:44" in a package. Native code without lines has "libsolver.so+0x1a2b".
  std::string place;

  /// "function (place)", or only the place if the function is unknown.
  [[nodiscard]] std::string text() const {
    return function.empty() || place.empty() ? function + place : function + " (" + place + ')';
  }
};

}  // namespace kerntap::read
