// Preprocesses an OpenCL source far enough to read its declarations.
//
// A driver defines macros of its own, such as __NV_CL_C_VERSION, and does not say which. So some
// conditions cannot be decided. One pass takes those that its caller names as true and the others
// as false, and lists all that it met.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "taps/opencl/source/build_options.hpp"
#include "taps/opencl/source/macros.hpp"
#include "taps/opencl/source/tokens.hpp"

namespace kerntap::opencl {

/// A program's source, with the other inputs that decide what the preprocessor makes of it.
struct Compilable {
  std::string source;
  std::string options;
  std::map<std::string, std::string> headers;  ///< Those of clCompileProgram, by name.
  std::string extensions;                      ///< Their names, separated by spaces.
  int64_t most_tokens = 4'000'000;             ///< How many all passes together may handle.
};

/// The tokens of a source and of the files that it includes. Each is read once for all passes.
class SourceFiles {
 public:
  struct File {
    std::string folder;  ///< Empty unless it is on disk.
    std::string text;
    Tokens tokens;
  };

  explicit SourceFiles(Compilable given);

  /// The source, behind the definitions that the options and the driver are known to make.
  [[nodiscard]] const File& main() const { return main_; }

  /// Null if it is not found, as a header of the driver's own is not.
  const File* find(const std::string& name, const File& includer);

  TokenBudget budget;

 private:
  const File* file_at(const std::string& path);

  BuildOptions options_;
  File main_;
  std::map<std::string, File> headers_;
  std::map<std::string, const File*> by_path_;
  std::map<std::pair<uint64_t, uint64_t>, File> by_inode_;
};

/// Undecided conditions, each as its text.
using Conditions = std::set<std::string>;

class Pass {
 public:
  Pass(SourceFiles& files, const Conditions& taken_as_true);

  /// The source's tokens, without those that lie inside braces. They are valid as long as this is.
  [[nodiscard]] const Tokens& tokens() const { return tokens_; }
  [[nodiscard]] const Conditions& undecided() const { return undecided_; }

  /// Whether it stopped at an #error. The driver then cannot have taken the same branches.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  struct OpenFile {
    const SourceFiles::File* file;
    std::span<const Token> rest;
  };

  /// The state of an #if that has not ended.
  enum class Branch : uint8_t { kTaken, kNoneTakenYet, kOver };

  [[nodiscard]] bool is_active() const;
  void flush();
  bool follow_conditional(std::string_view directive, std::span<const Token> line);
  void follow(std::string_view directive, std::span<const Token> line);
  void include(std::span<const Token> line);
  bool is_true(std::string_view directive, std::span<const Token> line);
  [[nodiscard]] Tokens with_defined_replaced(std::span<const Token> line) const;
  [[nodiscard]] bool is_guard(std::string_view name) const;
  bool decide(const Tokens& expression);

  SourceFiles& files_;
  const Conditions& taken_as_true_;
  Macros macros_;
  std::vector<OpenFile> open_files_;
  std::set<const SourceFiles::File*> only_once_;
  std::vector<Branch> branches_;
  Tokens unexpanded_;
  Tokens tokens_;
  Conditions undecided_;
  bool has_failed_ = false;
};

}  // namespace kerntap::opencl
