#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kerntap/compute/argument.hpp"
#include "kerntap/compute/extent.hpp"
#include "kerntap/compute/queue.hpp"

namespace kerntap::compute {
class Function;
class Module;
}  // namespace kerntap::compute

#pragma GCC visibility push(default)
namespace kerntap {

/// A launch's size is `grid` or `threads`.
struct LaunchOptions {
  // NOLINTBEGIN(readability-redundant-member-init): no warning for the members that a user omits.
  Extent grid{};        ///< In groups. Without `block`, exactly this many threads.
  Extent threads{};     ///< At least this many: a GPU fills its last group, so guard the index.
  Extent block{};       ///< Threads in a group. Left out, the driver chooses.
  Size shared_bytes{};  ///< Dynamic shared memory; on OpenCL, for a last parameter in local memory.
  Queue queue{};
  std::vector<Event> after{};  ///< From any queue of any device.
  bool timed = true;           ///< False saves the driver's events, and gives up Event::duration.
  // NOLINTEND(readability-redundant-member-init)
};

/// The driver's answers. What a back end does not have is empty.
struct KernelInfo {
  std::optional<std::size_t> max_group_size;
  std::optional<Extent> required_group_size;
  std::optional<std::size_t> local_bytes;  ///< Shared by a group, before what a launch adds.
  std::optional<std::size_t> preferred_multiple;
  std::optional<std::size_t> private_bytes;
  std::optional<std::size_t> registers;
};

class Kernel {
 public:
  explicit Kernel(std::shared_ptr<compute::Function> function) : function_(std::move(function)) {}

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const KernelInfo& info() const;

  /// Its CUfunction or cl_kernel; null on the CPU.
  [[nodiscard]] void* native() const;

  /// Checks and copies the arguments, and returns without waiting.
  template <typename... Arguments>
  // NOLINTNEXTLINE(modernize-use-nodiscard): a queue keeps its order without the event.
  Event launch(const LaunchOptions& options, const Arguments&... arguments) const {
    std::array<compute::Argument, sizeof...(Arguments)> list = {compute::argument_of(arguments)...};
    return launch_list(options, list);
  }

  /// The same for a list that is made at run time, with compute::argument_of.
  [[nodiscard]] Event launch_list(const LaunchOptions& options,
                                  std::span<compute::Argument> arguments) const;

 private:
  std::shared_ptr<compute::Function> function_;
};

/// Compiled source.
class Program {
 public:
  enum class Origin { kCompiler, kMemory, kDisk };

  Program(std::shared_ptr<compute::Module> module, Origin origin)
      : module_(std::move(module)), origin_(origin) {}

  /// By its name in the source: `saxpy`, `blas::scale<float>`, or with its parameters if it has
  /// overloads.
  [[nodiscard]] Kernel kernel(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> kernel_names() const;

  /// The compiler's warnings.
  [[nodiscard]] const std::string& log() const;
  [[nodiscard]] Origin origin() const { return origin_; }

 private:
  std::shared_ptr<compute::Module> module_;
  Origin origin_;
};

}  // namespace kerntap
#pragma GCC visibility pop
