// The CPU's half of code generation: from a Code to the instructions of an LLVM function.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "array/code/code.hpp"
#include "array/cpu/instruction_set.hpp"

namespace kerntap::fusion {

/// Writes code as LLVM's textual IR, on vectors that may be several registers long. That keeps
/// independent operations side by side, with no need of LLVM's optimizer.
class IrPrinter {
 public:
  /// An element's real part and, if it has one, its imaginary part.
  using Parts = std::array<std::string, 2>;

  explicit IrPrinter(const InstructionSet& set) : set_(set) {}

  /// What follows works on vectors of that many elements.
  void set_lanes(size_t lanes) { lanes_ = lanes; }

  /// Adds lines unchanged.
  void add(std::string_view lines) { text_ += lines; }

  /// Adds one instruction, and returns the name of its result.
  std::string value(std::string_view instruction);

  /// The IR's type of each part.
  [[nodiscard]] std::string vector_type(DType type) const;

  Parts load(DType type, const std::string& address);
  void store(DType type, const Parts& parts, const std::string& address, bool bypasses_cache);

  void prefetch(const std::string& address);

  /// One element in every lane.
  Parts broadcast(DType type, const std::string& address);

  /// Gives an input or scalar, for one of the copies.
  using Fetch = std::function<Parts(const Instruction& step, size_t copy)>;

  /// Writes that many copies of the code, an instruction of each in turn, and returns the results
  /// of each. Where the code calls a library, the function must begin with `call_space()`.
  std::vector<std::vector<Parts>> print(const Code& code, size_t copies, const Fetch& fetch);
  [[nodiscard]] std::string call_space() const;

  /// Everything that was added, with the declarations of what it calls. The functions have the
  /// attributes `#0`.
  [[nodiscard]] std::string module() const;

 private:
  std::string splat(DType type, std::string_view scalar);
  std::string compute(const Instruction& step, const Code& code,
                      const std::vector<std::string>& names);
  std::string call(const Instruction& step, const std::vector<std::string>& names);
  [[nodiscard]] std::string library_loop(const Instruction& step, const std::string& name);

  const InstructionSet& set_;
  size_t lanes_ = 1;
  size_t count_ = 0;
  std::string text_;
  std::map<std::string, std::string> callees_;
};

/// Whether it is a function that no instruction computes.
bool calls_library(const Instruction& step);

/// The IR's type for each part of a stored element.
const char* ir_type(DType type);

}  // namespace kerntap::fusion
