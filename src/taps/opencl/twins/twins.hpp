// A program that includes dump.cl is built twice. The host gets the one that it asked for, with no
// extra arguments, so its queries and its cached binaries are as they would be untraced. The tap
// keeps a twin, whose kernels take a dump buffer, and launches those in their place.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "taps/opencl/code/programs.hpp"
#include "taps/opencl/counted_map.hpp"
#include "taps/opencl/entry/dispatch.hpp"

namespace kerntap::opencl {

struct TwinProgram {
  explicit TwinProgram(const Dispatch& table) : next(table) {}
  TwinProgram(const TwinProgram&) = delete;
  TwinProgram& operator=(const TwinProgram&) = delete;
  ~TwinProgram() {
    if (handle != nullptr) {
      next.clReleaseProgram(handle);
    }
  }

  const Dispatch& next;
  cl_program handle = nullptr;
  bool from_binary = false;
  std::string failure;  ///< Why the twin could not be built. It is empty if it was.
  /// The options that the host gave for its own program, if the tap added to them.
  std::optional<std::string> given_options;
};

struct TwinKernel {
  TwinKernel(const Dispatch& table, cl_kernel kernel) : next(table), handle(kernel) {}
  TwinKernel(const TwinKernel&) = delete;
  TwinKernel& operator=(const TwinKernel&) = delete;
  ~TwinKernel() { next.clReleaseKernel(handle); }

  const Dispatch& next;
  cl_kernel handle;
  /// The index of the three arguments of KERNTAP_DUMP_ARG. A kernel without them runs from the twin
  /// too, since it may share a variable of the program with those that have them.
  std::optional<cl_uint> first_extra;
  /// It is held from the setting of those arguments until the enqueue has returned. A callback
  /// inside the enqueue may launch the kernel again, so it is recursive.
  std::recursive_mutex launching;
  bool is_in_command_buffer = false;  ///< `launching` guards it.
};

/// The twins of the host's objects.
CountedMap<TwinProgram>& twin_programs();
CountedMap<TwinKernel>& twin_kernels();

/// Builds the twin. Call it before the host's own build. It returns the options for that build, if
/// they must differ from those that the host gave.
std::optional<std::string> build_twin(const Dispatch& next, const Compilation& given);

/// The host has taken `binaries` from a program. This puts those of its twin into the cache.
void save_twin_binaries(cl_program program, std::span<const std::string_view> binaries);

/// Gives a program that the host has created from `binaries` its twin, if the cache has one.
void load_twin_binaries(const Dispatch& next, cl_program program, cl_context context,
                        const cl_device_id* devices, std::span<const std::string_view> binaries);

/// Whether a copy of the program builds with other options. It is true of a program that has no
/// source.
bool would_build(const Dispatch& next, const Compilation& given, const std::string& options);

/// Null if no input has a twin.
std::shared_ptr<TwinProgram> link_twin(const Dispatch& next, cl_context context,
                                       const Compilation& given, std::vector<cl_program> inputs);

/// Gives a new kernel its twin, if it dumps. `original` is what it was cloned from, or null.
void add_twin_kernel(const Dispatch& next, cl_kernel kernel, cl_kernel original);

/// Writes once why dumps are missing.
void note_missing_dumps(const std::string& cause);

}  // namespace kerntap::opencl
