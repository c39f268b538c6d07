#include "array/cpu/ir_printer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compute/cpu/object_code.hpp"

namespace kerntap::fusion {
namespace {

using Op = Instruction::Op;

/// For floats, signed integers and the rest, in the order of Op.
constexpr auto kInfixNames = std::to_array<std::array<const char*, 3>>({
    {"fadd", "add", "add"},
    {"fsub", "sub", "sub"},
    {"fmul", "mul", "mul"},
    {"fdiv", "sdiv", "udiv"},
    {"", "and", "and"},
    {"", "or", "or"},
    {"", "xor", "xor"},
    {"", "shl", "shl"},
    {"", "ashr", "lshr"},
    {"fcmp olt", "icmp slt", "icmp ult"},
    {"fcmp ole", "icmp sle", "icmp ule"},
    {"fcmp oeq", "icmp eq", "icmp eq"},
    {"fcmp une", "icmp ne", "icmp ne"},
});

constexpr auto kIntrinsics =
    std::to_array<std::string_view>({"ceil", "copysign", "fabs", "floor", "rint", "sqrt", "trunc"});

constexpr std::string_view kIrIntegerPower =
    R"(define internal i64 @integer_power(i64 %base, i64 %exponent) #0 {
entry:
  br label %loop
loop:
  %power = phi i64 [1, %entry], [%next, %loop]
  %square = phi i64 [%base, %entry], [%squared, %loop]
  %bits = phi i64 [%exponent, %entry], [%rest, %loop]
  %is_odd = trunc i64 %bits to i1
  %product = mul i64 %power, %square
  %next = select i1 %is_odd, i64 %product, i64 %power
  %squared = mul i64 %square, %square
  %rest = lshr i64 %bits, 1
  %goes_on = icmp ne i64 %rest, 0
  br i1 %goes_on, label %loop, label %end
end:
  ret i64 %next
}
)";

/// No vector register survives a call, so the operands may as well pass through memory.
constexpr std::string_view kLibraryLoop = R"(define internal void @{name}(ptr %x, ptr %y) #0 {{
entry:
  %sign = alloca i32
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %x.at = getelementptr {scalar}, ptr %x, i64 %i
  %y.at = getelementptr {scalar}, ptr %y, i64 %i
  %x.part = load {type}, ptr %x.at
  %y.part = load {type}, ptr %y.at
  %result = call {type} @{symbol}({type} %x.part{more})
  store {type} %result, ptr %x.at
  %next = add i64 %i, {step}
  %goes_on = icmp ult i64 %next, {lanes}
  br i1 %goes_on, label %loop, label %end
end:
  ret void
}}
)";

const char* register_type_name(DType type) {
  return type == DType::kBool ? "i1" : ir_type(type);
}

/// The operand of a shuffle that takes element `pick(i)` to place i.
template <typename Pick>
std::string shuffle_mask(size_t count, Pick pick) {
  std::string text = fmt::format("<{} x i32> <", count);
  for (size_t place = 0; place < count; ++place) {
    text += fmt::format("{}i32 {}", place > 0 ? ", " : "", pick(place));
  }
  return text + '>';
}

const char* conversion(DType from, DType to) {
  const bool grows = from == DType::kBool || bits_of(to) > bits_of(from);
  if (is_of(from, kFloating) && is_of(to, kFloating)) {
    return grows ? "fpext" : "fptrunc";
  }
  if (is_of(from, kFloating)) {
    return is_of(to, kSigned) ? "fptosi" : "fptoui";
  }
  if (is_of(to, kFloating)) {
    return is_of(from, kSigned) ? "sitofp" : "uitofp";
  }
  if (grows) {
    return is_of(from, kSigned) ? "sext" : "zext";
  }
  return bits_of(to) == bits_of(from) ? "bitcast" : "trunc";
}

}  // namespace

bool calls_library(const Instruction& step) {
  return step.op == Op::kCall && std::ranges::count(kIntrinsics, step.function) == 0;
}

const char* ir_type(DType type) {
  constexpr std::array kNames = {"",    "i8",  "i16", "i32", "i64",   "i8",
                                 "i16", "i32", "i64", "",    "float", "double"};
  return kNames.at(static_cast<size_t>(facts_of(type).part));
}

std::string IrPrinter::value(std::string_view instruction) {
  std::string name = fmt::format("%v{}", count_++);
  text_ += fmt::format("  {} = {}\n", name, instruction);
  return name;
}

std::string IrPrinter::vector_type(DType type) const {
  return fmt::format("<{} x {}>", lanes_, ir_type(type));
}

std::string IrPrinter::splat(DType type, std::string_view scalar) {
  const char* element = register_type_name(type);
  const std::string first =
      value(fmt::format("insertelement <1 x {0}> poison, {0} {1}, i32 0", element, scalar));
  return value(
      fmt::format("shufflevector <1 x {0}> {1}, <1 x {0}> poison, <{2} x i32> zeroinitializer",
                  element, first, lanes_));
}

IrPrinter::Parts IrPrinter::broadcast(DType type, const std::string& address) {
  Parts parts;
  for (size_t part = 0; part < parts_of(type); ++part) {
    const std::string at =
        part == 0 ? address
                  : value(fmt::format("getelementptr {}, ptr {}, i64 1", ir_type(type), address));
    parts[part] =
        splat(facts_of(type).part, value(fmt::format("load {}, ptr {}", ir_type(type), at)));
  }
  return parts;
}

IrPrinter::Parts IrPrinter::load(DType type, const std::string& address) {
  const std::string stored = fmt::format("<{} x {}>", lanes_ * parts_of(type), ir_type(type));
  const std::string all = value(fmt::format("load {}, ptr {}, align 1", stored, address));
  Parts parts = {all};
  for (size_t part = 0; is_of(type, kComplex) && part < 2; ++part) {
    parts[part] =
        value(fmt::format("shufflevector {0} {1}, {0} poison, {2}", stored, all,
                          shuffle_mask(lanes_, [part](size_t lane) { return (2 * lane) + part; })));
  }
  return parts;
}

void IrPrinter::store(DType type, const Parts& parts, const std::string& address,
                      bool bypasses_cache) {
  const auto interleave = [this](size_t place) { return (place / 2) + (place % 2 * lanes_); };
  const std::string all =
      !is_of(type, kComplex)
          ? parts[0]
          : value(fmt::format("shufflevector {0} {1}, {0} {2}, {3}", vector_type(type), parts[0],
                              parts[1], shuffle_mask(2 * lanes_, interleave)));
  const size_t alignment = bypasses_cache ? std::min<size_t>(lanes_ * size_of(type), 64) : 1;
  add(fmt::format("  store <{} x {}> {}, ptr {}, align {}{}\n", lanes_ * parts_of(type),
                  ir_type(type), all, address, alignment,
                  bypasses_cache ? ", !nontemporal !{i32 1}" : ""));
}

void IrPrinter::prefetch(const std::string& address) {
  callees_["llvm.prefetch"] = "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)\n";
  add(fmt::format("  call void @llvm.prefetch.p0(ptr {}, i32 0, i32 3, i32 1)\n", address));
}

std::string IrPrinter::call_space() const {
  return fmt::format(
      "  %call.x = alloca [{0} x i64], align 64\n  %call.y = alloca [{0} x i64], align 64\n",
      lanes_);
}

std::string IrPrinter::library_loop(const Instruction& step, const std::string& name) {
  const std::string_view function = step.function;
  const char* scalar = ir_type(step.type);
  // The plain lgamma writes a global.
  const bool takes_sign = function == "lgamma";
  std::string symbol = fmt::format("{}{}{}", function, step.type == DType::kFloat32 ? "f" : "",
                                   takes_sign ? "_r" : "");
  size_t width = set_.vector_bytes / size_of(step.type);
  const std::string vector_symbol =
      fmt::format("_ZGV{}N{}{}_{}", set_.vector_abi, width, std::string(step.arity, 'v'), symbol);
  const bool has_vector = compute::host_function(vector_symbol) != nullptr;
  width = has_vector ? width : 1;
  symbol = has_vector ? vector_symbol : symbol;
  const std::string type = has_vector ? fmt::format("<{} x {}>", width, scalar) : scalar;
  std::string more = step.arity > 1 ? fmt::format(", {} %y.part", type) : "";
  more += takes_sign ? ", ptr %sign" : "";
  callees_[symbol] = function == kIntegerPower
                         ? kIrIntegerPower.data()
                         : fmt::format("declare {0} @{1}({0}{2}) nounwind nobuiltin nonlazybind\n",
                                       type, symbol, more);
  using fmt::arg;
  return fmt::format(kLibraryLoop, arg("name", name), arg("scalar", scalar), arg("type", type),
                     arg("symbol", symbol), arg("more", more), arg("step", width),
                     arg("lanes", lanes_));
}

std::string IrPrinter::call(const Instruction& step, const std::vector<std::string>& names) {
  const std::string type = vector_type(step.type);
  if (!calls_library(step)) {
    const std::string name =
        fmt::format("llvm.{}.v{}f{}", step.function, lanes_, bits_of(step.type));
    const std::string second = step.arity > 1 ? ", " + type : "";
    callees_[name] = fmt::format("declare {0} @{1}({0}{2})\n", type, name, second);
    return value(fmt::format("call {0} @{1}({0} {2}{3} {4})", type, name, names[step.operands[0]],
                             second, step.arity > 1 ? names[step.operands[1]] : ""));
  }
  const std::string name = fmt::format("{}.{}", step.function, ir_type(step.type));
  if (!callees_.contains(name)) {
    callees_[name] = library_loop(step, name);
  }
  for (size_t index = 0; index < step.arity; ++index) {
    add(fmt::format("  store {} {}, ptr %call.{}, align 64\n", type, names[step.operands[index]],
                    "xy"[index]));
  }
  add(fmt::format("  call void @{}(ptr %call.x, ptr %call.y)\n", name));
  return value(fmt::format("load {}, ptr %call.x, align 64", type));
}

std::string IrPrinter::compute(const Instruction& step, const Code& code,
                               const std::vector<std::string>& names) {
  const auto type_of = [this](DType type) {
    return fmt::format("<{} x {}>", lanes_, register_type_name(type));
  };
  const auto operand = [&](size_t index) {
    return fmt::format("{} {}", type_of(code.instructions[step.operands[index]].type),
                       names[step.operands[index]]);
  };
  const DType from = code.instructions[step.operands[0]].type;
  const std::string to = type_of(step.type);
  const std::string half = fmt::format("<{} x half>", lanes_);
  switch (step.op) {
    case Op::kConstant:
      return splat(step.type, is_of(step.type, kFloating)
                                  ? fmt::format("bitcast (i{} {} to {})", bits_of(step.type),
                                                step.bits, ir_type(step.type))
                                  : std::to_string(step.bits));
    case Op::kNegate:
      return value("fneg " + operand(0));
    case Op::kSelect:
      return value(fmt::format("select {}, {}, {}", operand(0), operand(1), operand(2)));
    case Op::kConvert:
      return value(fmt::format("{} {} to {}", conversion(from, step.type), operand(0), to));
    case Op::kBitCast:
      return value(fmt::format("bitcast {} to {}", operand(0), to));
    case Op::kFromHalf:
      return value(fmt::format("fpext {} {} to {}", half,
                               value(fmt::format("bitcast {} to {}", operand(0), half)), to));
    case Op::kToHalf:
      return value(fmt::format("bitcast {} {} to {}", half,
                               value(fmt::format("fptrunc {} to {}", operand(0), half)), to));
    case Op::kCall:
      return call(step, names);
    default:
      break;
  }
  if (step.op == Op::kDivide && is_of(from, kIntegral) && bits_of(from) < 64) {
    // No vector instruction divides integers, and a float with more digits gives the same quotient.
    const DType real = bits_of(from) == 32 ? DType::kFloat64 : DType::kFloat32;
    const auto widened = [&](size_t index) {
      return value(
          fmt::format("{} {} to {}", conversion(from, real), operand(index), type_of(real)));
    };
    const std::string dividend = widened(0);
    const std::string quotient =
        value(fmt::format("fdiv {} {}, {}", type_of(real), dividend, widened(1)));
    return value(
        fmt::format("{} {} {} to {}", conversion(real, from), type_of(real), quotient, to));
  }
  const size_t integer_column = is_of(from, kSigned) ? 1 : 2;
  const char* name =
      kInfixNames.at(static_cast<size_t>(step.op))[is_of(from, kFloating) ? 0 : integer_column];
  const bool contracts = code.uses_fma && step.op <= Op::kMultiply && is_of(from, kFloating);
  return value(fmt::format("{}{} {}, {}", name, contracts ? " contract" : "", operand(0),
                           names[step.operands[1]]));
}

std::vector<std::vector<IrPrinter::Parts>> IrPrinter::print(const Code& code, size_t copies,
                                                            const Fetch& fetch) {
  std::vector<std::vector<std::string>> names(copies);
  std::vector<Parts> fetched(copies);
  for (const Instruction& step : code.instructions) {
    for (size_t copy = 0; copy < copies; ++copy) {
      if (copy > 0 && (step.op == Op::kScalar || step.op == Op::kConstant)) {
        names[copy].push_back(names[0].back());
      } else if (step.op == Op::kInput || step.op == Op::kScalar) {
        fetched[copy] = step.part == 0 ? fetch(step, copy) : fetched[copy];
        names[copy].push_back(fetched[copy][step.part]);
      } else {
        names[copy].push_back(compute(step, code, names[copy]));
      }
    }
    if (copies > 1 && step.arity > 0) {
      // The scheduler moves nothing across this. Its own switch would hold for the whole process.
      add("  call void asm sideeffect \"\", \"~{rsp}\"()\n");
    }
  }
  std::vector<std::vector<Parts>> results(copies);
  for (size_t copy = 0; copy < copies; ++copy) {
    for (const auto& [type, parts] : code.results) {
      results[copy].push_back({names[copy][parts[0]], names[copy][parts[1]]});
    }
  }
  return results;
}

std::string IrPrinter::module() const {
  std::string text = "target triple = \"x86_64-unknown-linux-gnu\"\n\n" + text_;
  for (const auto& [name, definition] : callees_) {
    text += '\n' + definition;
  }
  return text +
         fmt::format(
             "\nattributes #0 = {{ nounwind \"target-cpu\"=\"{0}\" \"prefer-vector-width\"=\"{1}\" "
             "\"min-legal-vector-width\"=\"{1}\" }}\n",
             set_.llvm_cpu, 8 * set_.vector_bytes);
}

}  // namespace kerntap::fusion
