#include "array/gpu/c_printer.hpp"

#include <fmt/format.h>

#include <vector>

namespace kerntap::fusion {
namespace {

using Op = Instruction::Op;

constexpr std::string_view kDialects = R"(#ifdef __CUDACC__
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define RESTRICT __restrict__
#define SHARED __shared__
#define BARRIER __syncthreads()
#define STORE_WHOLE(at, word) __stwb(at, word)
#define GROUP ((long)blockIdx.x)
#define THREAD ((int)threadIdx.x)
#define as_uint(x) __float_as_uint(x)
#define as_ulong(x) ((ulong)__double_as_longlong(x))
#define as_float(x) __uint_as_float(x)
#define as_double(x) __longlong_as_double(x)
#else
#pragma OPENCL FP_CONTRACT {}
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL kernel void
#define FUNCTION
#define GLOBAL global
#define RESTRICT restrict
#define SHARED local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define STORE_WHOLE(at, word) *(at) = word
#define GROUP ((long)get_group_id(0))
#define THREAD ((int)get_local_id(0))
#endif
#define THREADS {}
)";

/// NVIDIA's conversions make every NaN positive, so the sign is carried around them.
constexpr std::string_view kHalfHelpers = R"(
#ifdef __CUDACC__
FUNCTION float widened(ushort bits) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }
FUNCTION ushort narrowed(float x) { ushort bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
#else
FUNCTION float widened(ushort bits) { return vload_half(0, (const half*)&bits); }
FUNCTION ushort narrowed(float x) { ushort bits; vstore_half_rte(x, 0, (half*)&bits); return bits; }
#endif
FUNCTION float from_half(ushort bits) { return as_float(as_uint(widened(bits)) | (uint)(bits & 0x8000) << 16); }
FUNCTION ushort to_half(float x) { return narrowed(x) | (as_uint(x) >> 16 & 0x8000); }
)";

constexpr std::string_view kPowerHelper = R"(
FUNCTION ulong integer_power(ulong base, ulong exponent) {
  ulong power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) power *= (exponent & 1) != 0 ? base : 1;
  return power;
}
)";

/// CUDA's own function overflows at the largest double, however small the other operand is.
constexpr std::string_view kHypotHelper = R"(
FUNCTION double bounded_hypot(double x, double y) {
  const double length = hypot(x, y), most = fabs(x) + fabs(y);
  return most < length ? most : length;
}
)";

const char* register_type(DType type) {
  return type == DType::kBool ? "bool" : c_type(type);
}

std::string infix(const Instruction& step, const std::string& left, const std::string& right) {
  constexpr std::array kSymbols = {"+",  "-",  "*", "/",  "&",  "|", "^",
                                   "<<", ">>", "<", "<=", "==", "!="};
  const char* symbol = kSymbols.at(static_cast<size_t>(step.op));
  // Only unsigned arithmetic wraps in C, and small types would be promoted to int.
  if (is_of(step.type, kIntegral) && (step.op <= Op::kMultiply || step.op == Op::kShiftLeft)) {
    return fmt::format("({0})(({1}){2} {3} ({1}){4})", c_type(step.type),
                       bits_of(step.type) == 64 ? "ulong" : "uint", left, symbol, right);
  }
  return fmt::format("{} {} {}", left, symbol, right);
}

/// NVIDIA's own negation and absolute value leave a NaN's sign unspecified, so this is on the bits.
std::string with_sign(DType type, const std::string& value, std::string_view how) {
  return type == DType::kFloat32
             ? fmt::format("as_float(as_uint({}) {}0x80000000u)", value, how)
             : fmt::format("as_double(as_ulong({}) {}0x8000000000000000ul)", value, how);
}

std::string expression(const Instruction& step, const std::vector<std::string>& names) {
  const auto operand = [&](size_t index) { return names[step.operands[index]]; };
  switch (step.op) {
    case Op::kNegate:
      return with_sign(step.type, operand(0), "^ ");
    case Op::kSelect:
      return fmt::format("{} ? {} : {}", operand(0), operand(1), operand(2));
    case Op::kConvert:
      return fmt::format("({}){}", c_type(step.type), operand(0));
    case Op::kBitCast:
      return fmt::format("as_{}({})", c_type(step.type), operand(0));
    case Op::kFromHalf:
      return fmt::format("from_half({})", operand(0));
    case Op::kToHalf:
      return fmt::format("to_half({})", operand(0));
    case Op::kCall:
      if (std::string_view(step.function) == "fabs") {
        return with_sign(step.type, operand(0), "& ~");
      }
      if (std::string_view(step.function) == "hypot" && step.type == DType::kFloat64) {
        return fmt::format("bounded_hypot({}, {})", operand(0), operand(1));
      }
      return fmt::format("{}({}{})", step.function, operand(0),
                         step.arity > 1 ? ", " + operand(1) : "");
    default:
      return infix(step, operand(0), operand(1));
  }
}

std::string parameter_name(const Instruction& step, const Code& code) {
  const bool is_input = step.op == Op::kInput;
  const char* part = step.part == 0 ? "_re" : "_im";
  const DType type = (is_input ? code.inputs : code.scalars)[step.bits];
  return fmt::format("{}{}{}", is_input ? 'a' : 's', step.bits, is_of(type, kComplex) ? part : "");
}

}  // namespace

std::string c_prelude(std::string_view source, bool uses_fma) {
  const auto if_used = [source](std::string_view name, std::string_view helper) {
    return source.find(name) != std::string_view::npos ? helper : "";
  };
  return fmt::format("{}{}{}{}", fmt::format(kDialects, uses_fma ? "ON" : "OFF", kGroupThreads),
                     if_used("_half(", kHalfHelpers), if_used(kIntegerPower, kPowerHelper),
                     if_used("bounded_hypot(", kHypotHelper));
}

const char* c_type(DType type) {
  constexpr std::array kNames = {"",       "char", "short", "int", "long",  "uchar",
                                 "ushort", "uint", "ulong", "",    "float", "double"};
  return kNames.at(static_cast<size_t>(facts_of(type).part));
}

std::string c_constant(DType type, uint64_t bits) {
  if (is_of(type, kFloating)) {
    return fmt::format("as_{}({:#x}{})", c_type(type), bits, type == DType::kFloat32 ? "u" : "ul");
  }
  return fmt::format("({}){}ul", register_type(type), bits);
}

std::string c_parts(std::string_view name, DType type, std::string_view before) {
  return is_of(type, kComplex) ? fmt::format("{0}{1}_re, {0}{1}_im", before, name)
                               : fmt::format("{}{}", before, name);
}

std::string c_function(std::string_view name, const Code& code) {
  std::vector<std::string> parameters;
  for (const auto& [letter, types] : {std::pair('a', &code.inputs), {'s', &code.scalars}}) {
    for (size_t index = 0; const DType type : *types) {
      parameters.push_back(
          c_parts(fmt::format("{}{}", letter, index++), type, fmt::format("{} ", c_type(type))));
    }
  }
  std::string body;
  std::vector<std::string> names;
  for (const Instruction& step : code.instructions) {
    if (step.op == Op::kConstant) {
      names.push_back(c_constant(step.type, step.bits));
    } else if (step.op == Op::kInput || step.op == Op::kScalar) {
      names.push_back(parameter_name(step, code));
    } else {
      body += fmt::format("  const {} v{} = {};\n", register_type(step.type), names.size(),
                          expression(step, names));
      names.push_back(fmt::format("v{}", names.size()));
    }
  }
  for (size_t index = 0; index < code.results.size(); ++index) {
    const auto& [type, parts] = code.results[index];
    parameters.push_back(fmt::format("{}* r{}", c_type(type), index));
    for (size_t part = 0; part < parts_of(type); ++part) {
      body += fmt::format("  r{}[{}] = {};\n", index, part, names[parts[part]]);
    }
  }
  return fmt::format("\nFUNCTION void {}({}) {{\n{}}}\n", name, fmt::join(parameters, ", "), body);
}

}  // namespace kerntap::fusion
