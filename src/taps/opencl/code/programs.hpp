// Tells which code each OpenCL program holds, so that kernels which share a name stay apart.
//
// A program's code is what it was created from (source, IL or binaries), together with the options,
// headers and specialization constants of its build. A binary that the tap saw being taken from a
// program counts as that program's code, because drivers do not give the same bytes twice.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "taps/opencl/entry/dispatch.hpp"
#include "taps/opencl/source/declarations.hpp"

namespace kerntap::opencl {

/// The result of one build. The first two are KERNTAP_FACT_CODE and KERNTAP_FACT_BUILD_NS.
struct Code {
  uint64_t hash = 0;
  int64_t build_ns = 0;                          ///< 0 if the build was in another process.
  std::shared_ptr<const Signatures> signatures;  ///< Null if its source is not known.
};

/// A program can be built separately for each of its devices.
class CodeByDevice {
 public:
  /// A null `device` stands for all of them.
  void assign(cl_device_id device, Code code);

  /// Returns the device's code, or else the newest. It is null if the program was never built.
  [[nodiscard]] const Code* find(cl_device_id device) const;

 private:
  std::vector<std::pair<cl_device_id, Code>> entries_;
};

/// What clBuildProgram and clCompileProgram have in common.
struct Compilation {
  cl_program program;
  cl_uint device_count;
  const cl_device_id* devices;
  const char* options;
  bool only_compiles = false;
  cl_uint header_count = 0;
  const cl_program* headers = nullptr;
  const char** header_names = nullptr;
};

/// The program's source, or that of its binary in PyOpenCL's cache. It is empty if neither is
/// known.
std::string source_of(const Dispatch& next, cl_program program);

/// Reads the program's source, as the driver will with `options`. Null if the source is not known.
std::shared_ptr<const Signatures> signatures_after_build(const Dispatch& next,
                                                         const Compilation& given,
                                                         const char* options);

/// These return the code that a build or a link, which begins at `begin_ns`, is going to make.
CodeByDevice code_after_build(const Compilation& given, int64_t begin_ns,
                              const std::shared_ptr<const Signatures>& signatures);
CodeByDevice code_after_link(const char* options, std::span<const cl_program> inputs,
                             int64_t begin_ns);

/// Call it when the driver has accepted that build or link.
void set_code(cl_program program, CodeByDevice code);

CodeByDevice code_of(cl_program program);

}  // namespace kerntap::opencl
