#include "array/cpu/cpu_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "array/code/lowering.hpp"
#include "array/cpu/ir_printer.hpp"

namespace kerntap::fusion {
namespace {

using Op = Instruction::Op;
using Parts = IrPrinter::Parts;

/// The processor has few buffers in which to gather stores that bypass the cache.
constexpr size_t kMostBypassingOutputs = 4;

struct Pace {
  size_t lanes;
  /// Of the code, each on that many lanes. LLVM would turn the order of a long vector's parts round
  /// at each step, which stalls a chain.
  size_t copies;
  /// Where memory is the limit, the processor's own prefetching does better. Elsewhere the loop's
  /// body is too long for it to run ahead.
  size_t prefetch_bytes;
};

/// With fewer lanes, the step would also work on whatever else is in its register, and that could
/// raise a floating-point trap. A library's function always takes a register of the largest size.
size_t lanes_to_fill(const Instruction& step, const InstructionSet& set) {
  constexpr size_t kSmallestRegisterBytes = 16;
  if (!is_of(step.type, kFloating)) {
    return 1;
  }
  return (calls_library(step) ? set.vector_bytes : kSmallestRegisterBytes) / size_of(step.type);
}

/// A value takes several registers: many in a long chain, to hide its latency, and few in a large
/// formula, since the compiler's time grows faster than the code. A reduction's totals go through
/// memory at each turn, so it takes more at once.
Pace pace_for(const Code& code, const InstructionSet& set, bool is_fold) {
  std::vector<size_t> depths;
  size_t operations = 0;
  size_t widest_bytes = 1;
  size_t least_lanes = 1;
  bool has_calls = false;
  for (const Instruction& step : code.instructions) {
    size_t depth = 0;
    for (size_t index = 0; index < step.arity; ++index) {
      depth = std::max(depth, depths[step.operands[index]] + 1);
    }
    depths.push_back(depth);
    operations += step.arity > 0 ? 1 : 0;
    widest_bytes = std::max(widest_bytes, size_of(step.type));
    least_lanes = std::max(least_lanes, lanes_to_fill(step, set));
    has_calls |= calls_library(step);
  }
  const size_t depth = std::ranges::max(depths);
  const bool is_chain = depth >= 16 && 2 * depth > operations;
  size_t registers = has_calls || is_fold ? 4 : 2;
  size_t copies = 1;
  if (operations > 256) {
    registers = is_chain && operations <= 1024 ? 4 : 1;
  } else if (is_chain && !has_calls && code.inputs.size() <= 4) {
    registers = 1;
    copies = set.registers / 2;
  }
  const bool is_bound_by_memory = operations < 8 * code.inputs.size() && !has_calls && !is_fold;
  return {std::max(registers * set.vector_bytes / widest_bytes, least_lanes), copies,
          is_bound_by_memory ? 0U : 1024U};
}

std::string element_at(IrPrinter& ir, DType type, std::string_view base, std::string_view index) {
  return ir.value(
      fmt::format("getelementptr [{} x i8], ptr {}, i64 {}", size_of(type), base, index));
}

std::string block_of(IrPrinter& ir, size_t stream, DType type, size_t offset) {
  const auto member = [&](size_t word, const char* member_type) {
    const std::string at =
        ir.value(fmt::format("getelementptr i64, ptr %streams, i64 {}", (2 * stream) + word));
    return ir.value(fmt::format("load {}, ptr {}", member_type, at));
  };
  const std::string data = member(0, "ptr");
  const std::string block = element_at(ir, type, data, ir.value("and i64 %i, " + member(1, "i64")));
  return offset > 0 ? element_at(ir, type, block, std::to_string(offset)) : block;
}

void write_block_loop(IrPrinter& ir, const Code& code, const std::string& name, Pace pace,
                      bool is_fold) {
  ir.set_lanes(pace.lanes);
  ir.add(fmt::format(
      R"(define void @{}(ptr %streams, ptr %scalars, i64 %count, i1 zeroext %bypasses_cache) #0 {{
entry:
{}  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %again]
)",
      name, ir.call_space()));
  // Scalars are loaded in the loop. There a broadcast costs no more than a spilled register would.
  const auto results = ir.print(code, pace.copies, [&](const Instruction& step, size_t copy) {
    if (step.op == Op::kInput) {
      const DType type = code.inputs[step.bits];
      const std::string block = block_of(ir, step.bits, type, copy * pace.lanes);
      const bool is_total = is_fold && step.bits + 1 == code.inputs.size();
      for (size_t line = 0;
           pace.prefetch_bytes > 0 && !is_total && line < pace.lanes * size_of(type); line += 64) {
        ir.prefetch(
            element_at(ir, DType::kUInt8, block, std::to_string(pace.prefetch_bytes + line)));
      }
      return ir.load(type, block);
    }
    return ir.broadcast(code.scalars[step.bits],
                        element_at(ir, DType::kComplex128, "%scalars", std::to_string(step.bits)));
  });
  const auto store_all = [&](bool bypasses_cache) {
    for (size_t index = 0; index < code.results.size(); ++index) {
      const DType type = code.results[index].type;
      const size_t stream = code.inputs.size() + index - (is_fold ? 1 : 0);
      const std::string block = block_of(ir, stream, type, 0);
      for (size_t copy = 0; copy < pace.copies; ++copy) {
        ir.store(type, results[copy][index],
                 element_at(ir, type, block, std::to_string(copy * pace.lanes)), bypasses_cache);
      }
    }
    ir.add("  br label %again\n");
  };
  if (!is_fold && code.results.size() <= kMostBypassingOutputs) {
    ir.add("  br i1 %bypasses_cache, label %bypass, label %cache\nbypass:\n");
    store_all(true);
    ir.add("cache:\n");
  }
  store_all(false);
  ir.add(fmt::format(R"(again:
  %next = add i64 %i, {}
  %goes_on = icmp slt i64 %next, %count
  br i1 %goes_on, label %loop, label %end
end:
  ret void
}}
)",
                     pace.lanes * pace.copies));
}

void write_finish_loop(IrPrinter& ir, const Formula& formula) {
  const DType total = formula.total;
  const std::string type = ir.vector_type(total);
  ir.add(R"(
define void @finish(ptr %totals, ptr %target, i64 %outer, i64 %length, i64 %inner, ptr %divisor) #0 {
entry:
  %results = mul i64 %outer, %inner
  %slab = mul i64 %length, %inner
  br label %result
result:
  %place = phi i64 [0, %entry], [%next.place, %again]
  %base = phi i64 [0, %entry], [%next.base, %again]
  %column = phi i64 [0, %entry], [%next.column, %again]
  %first = add i64 %base, %column
  %past = add i64 %first, %slab
)");
  const Parts first = ir.load(total, element_at(ir, total, "%totals", "%first"));
  const Parts so_far = {"%total0", "%total1"};
  ir.add("  br label %test\ntest:\n  %last = phi i64 [%first, %result], [%at, %merge]\n");
  for (size_t part = 0; part < parts_of(total); ++part) {
    ir.add(fmt::format("  {} = phi {} [{}, %result], [%merged{}, %merge]\n", so_far[part], type,
                       first[part], part));
  }
  ir.add(R"(  %at = add i64 %last, %inner
  %has_more = icmp slt i64 %at, %past
  br i1 %has_more, label %merge, label %merged
merge:
)");
  const Parts merged = ir.print(merge_code(formula), 1, [&](const Instruction& step, size_t) {
    return step.bits == 0 ? ir.load(total, element_at(ir, total, "%totals", "%at")) : so_far;
  })[0][0];
  for (size_t part = 0; part < parts_of(total); ++part) {
    ir.add(fmt::format("  %merged{0} = bitcast {1} {2} to {1}\n", part, type, merged[part]));
  }
  ir.add(R"(  br label %test
merged:
  %is_final = icmp ne ptr %divisor, null
  br i1 %is_final, label %final, label %partial
partial:
)");
  ir.store(total, so_far, element_at(ir, total, "%target", "%place"), false);
  ir.add("  br label %again\nfinal:\n");
  const Parts result = ir.print(finish_code(formula), 1, [&](const Instruction& step, size_t) {
    return step.op == Op::kInput ? so_far : ir.broadcast(divisor_type(formula), "%divisor");
  })[0][0];
  ir.store(formula.result, result, element_at(ir, formula.result, "%target", "%place"), false);
  ir.add(R"(  br label %again
again:
  %next.place = add i64 %place, 1
  %right = add i64 %column, 1
  %wraps = icmp eq i64 %right, %inner
  %next.column = select i1 %wraps, i64 0, i64 %right
  %below = add i64 %base, %slab
  %next.base = select i1 %wraps, i64 %below, i64 %base
  %goes_on = icmp slt i64 %next.place, %results
  br i1 %goes_on, label %result, label %end
end:
  ret void
}
)");
}

}  // namespace

CpuSource cpu_source(const Formula& formula, const std::string& name, const InstructionSet& set) {
  const Code code = element_code(formula);
  const Pace pace = pace_for(code, set, formula.reduction != nullptr);
  IrPrinter ir(set);
  write_block_loop(ir, code, name, pace, formula.reduction != nullptr);
  if (formula.reduction != nullptr) {
    ir.set_lanes(1);
    write_finish_loop(ir, formula);
  }
  constexpr int64_t kCallWeight = 30;
  return {ir.module(), static_cast<int64_t>(pace.lanes * pace.copies),
          std::ssize(code.instructions) +
              (kCallWeight * std::ranges::count_if(code.instructions, calls_library))};
}

}  // namespace kerntap::fusion
