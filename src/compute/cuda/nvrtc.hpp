// Compiles CUDA source with NVRTC, which it finds and loads at run time.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::compute::cuda {

/// Where a CUDA toolkit's files of one kind may be, such as its "bin". Each folder ends in a slash,
/// except for the first, which is empty and so stands for the system's own search path.
std::vector<std::string> toolkit_folders(const std::string& kind);

/// Whether any of a compiler's options begins with one of the names.
bool has_option(const std::vector<std::string>& options,
                std::initializer_list<std::string_view> names);

class Nvrtc {
 public:
  /// `capability` is that of the device, such as 90. Throws Unavailable.
  explicit Nvrtc(int capability);
  Nvrtc(const Nvrtc&) = delete;
  Nvrtc& operator=(const Nvrtc&) = delete;
  ~Nvrtc();

  /// A text that changes whenever the same source could give other code.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// Whether it keeps its results on disk unless it is given --no-cache.
  [[nodiscard]] bool has_own_cache() const { return has_own_cache_; }

  struct Compiled {
    std::string log;
    std::string image;  ///< Machine code, or PTX for a device that is newer than the compiler.
  };

  /// `name` is the source's in the log. Throws CompileError.
  [[nodiscard]] Compiled compile(const std::string& source, const std::string& name,
                                 std::vector<std::string> options) const;

 private:
  struct Functions;

  [[nodiscard]] std::string choose_target(int capability) const;

  std::unique_ptr<const Functions> functions_;
  std::string target_;
  std::string identity_;
  bool has_own_cache_ = false;
  std::vector<std::string> headers_;
};

}  // namespace kerntap::compute::cuda
