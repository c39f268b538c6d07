#include "array/gpu/gpu_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "array/code/lowering.hpp"

namespace kerntap::fusion {
namespace {

constexpr size_t kMostVectorStreams = 16;
constexpr size_t kMostVectorSteps = 256;

/// A thread that works on several vectors at once takes this many.
constexpr int64_t kSeveral = 4;
constexpr size_t kManyScalars = 16;

// The most instructions that a thread's several vectors may take, which bounds its registers and
// the compiler's time.
constexpr size_t kMostSeveralStreams = 4;
constexpr int64_t kMostSeveralLanes = 4;
constexpr int64_t kMostMapInstructions = 4096;
constexpr int64_t kMostFoldInstructions = 512;

/// About what a division or a function of <math.h> becomes.
constexpr int64_t kCallInstructions = 40;

constexpr std::string_view kFlatMap = R"(  const long thread = GROUP * THREADS + THREAD;
  const bool is_vector = thread < vectors;
  long i = is_vector ? thread * {run} : thread + vectors * ({run} - 1);
  if (i >= count) return;
{coordinates})";

constexpr std::string_view kMap = R"({place}{vector}  #pragma unroll 1
  for (int left = is_vector ? {run} : 1; left > 0; --left, ++i{advance}) {{
{element}  }}
)";

/// Neighbouring threads read neighbouring elements. Those lie along the reduced axis if that is the
/// last one.
constexpr std::string_view kFold = R"(  SHARED {type} totals[THREADS * {size}];
  const int team = (int)team_size, width = THREADS / team;
  const int member = inner == 1 ? THREAD % team : THREAD / width;
  const int gap = inner == 1 ? 1 : width;
  const long groups = (results + width - 1) / width, part = GROUP / groups;
  const long result = (GROUP - part * groups) * width + (inner == 1 ? THREAD / team : THREAD % width);
  {type} total[{size}] = {{{identity}}};
  if (result < results) {{
  const long first = result / inner * length * inner + result % inner;
  if (!({aligned})) vectors = 0;
{vector}  #pragma unroll 1
  for (long at = vectors * {lanes} + part * team + member; at < length; at += parts * team) {{
    const long i = first + at * inner;
{coordinates}{element}  }}
  }}
  #pragma unroll 1
  for (int half_team = team / 2; half_team > 0; half_team /= 2) {{
    if (member >= half_team && member < 2 * half_team)
      for (int p = 0; p < {size}; ++p) totals[THREAD * {size} + p] = total[p];
    BARRIER;
    const int other = (THREAD + half_team * gap) * {size};
    if (member < half_team) merge({other}, {total}, total);
  }}
  if (member != 0 || result >= results) return;
  if (parts > 1) {{
    for (int p = 0; p < {size}; ++p) ((GLOBAL {type}*)r0)[(part * results + result) * {size} + p] = total[p];
    return;
  }}
  {result_type} value[{size}];
  finish({total}, divisor, value);
  for (int p = 0; p < {size}; ++p) ((GLOBAL {result_type}*)r0)[result * {size} + p] = value[p];
)";

/// `array[at]`, or the two parts from there on.
std::string parts_at(std::string_view array, std::string_view at, DType type) {
  return is_of(type, kComplex) ? fmt::format("{0}[{1}], {0}[{1} + 1]", array, at)
                               : fmt::format("{}[{}]", array, at);
}

int bits_in(int64_t power_of_two) {
  return std::countr_zero(static_cast<uint64_t>(power_of_two));
}

/// Whether a thread can work on several vectors at once within that many instructions.
bool has_room_for_several(const Job& job, const Code& code, int64_t most_instructions) {
  int64_t instructions = 0;
  for (const Instruction& step : code.instructions) {
    const bool is_long =
        step.op == Instruction::Op::kDivide ||
        (step.op == Instruction::Op::kCall && std::string_view(step.function) != "fabs");
    instructions += is_long ? kCallInstructions : 1;
  }
  const int64_t lanes = vector_length(job.formula);
  return job.layout.is_dense && lanes > 1 && lanes <= kMostSeveralLanes &&
         job.inputs.size() + job.formula.outputs.size() <= kMostSeveralStreams &&
         instructions * lanes * kSeveral <= most_instructions;
}

class KernelWriter {
 public:
  explicit KernelWriter(const Job& job) : job_(job) {}

  [[nodiscard]] std::string source(const std::string& name) const {
    std::string text = c_function("compute", code_);
    if (is_fold()) {
      text +=
          c_function("merge", merge_code(formula_)) + c_function("finish", finish_code(formula_));
    }
    text += fmt::format("\nKERNEL {}(\n    {}) {{\n{}}}\n", name,
                        fmt::join(parameters(), ",\n    "), is_fold() ? fold() : map());
    return c_prelude(text, formula_.uses_fma) + text;
  }

 private:
  [[nodiscard]] bool is_fold() const { return formula_.reduction != nullptr; }
  [[nodiscard]] size_t outputs() const { return is_fold() ? 0 : code_.results.size(); }

  [[nodiscard]] std::vector<std::string> parameters() const {
    std::vector<std::string> list;
    for (size_t index = 0; const Code::Result& result : code_.results) {
      list.push_back(fmt::format("GLOBAL {}* RESTRICT r{}",
                                 is_fold() ? "uchar" : c_type(result.type), index++));
    }
    std::vector<std::string> windows;
    for (size_t axis = 0; !layout_.is_dense && axis < layout_.rank; ++axis) {
      windows.push_back(fmt::format("long size{}", axis));
    }
    for (size_t index = 0; index < job_.inputs.size(); ++index) {
      const Access& input = job_.inputs[index];
      if (input.holder != nullptr) {
        list.push_back(
            fmt::format("GLOBAL const {}* RESTRICT a{}", c_type(input.node->dtype), index));
      }
      if (!input.is_dense) {
        windows.push_back(fmt::format("long a{}_offset", index));
        for (size_t axis = 0; axis < layout_.rank; ++axis) {
          windows.back() += fmt::format(", long a{}_stride{}", index, axis);
        }
      }
    }
    for (size_t index = 0; const DType type : code_.scalars) {
      list.push_back(c_parts(fmt::format("s{}", index++), type, fmt::format("{} ", c_type(type))));
    }
    list.insert(list.end(), windows.begin(), windows.end());
    list.push_back(is_fold() ? fmt::format("long results, long length, long inner, long vectors, "
                                           "long parts, long team_size, {} divisor",
                                           c_type(divisor_type(formula_)))
                             : "long count, long vectors");
    return list;
  }

  /// From `i` to `c0`, `c1`, ...
  [[nodiscard]] std::string coordinates() const {
    if (layout_.is_dense) {
      return "";
    }
    std::string text = "    long c0 = i;\n";
    for (size_t axis = layout_.last(); axis > 0; --axis) {
      text += fmt::format("    long c{0} = c0; c0 /= size{0}; c{0} -= c0 * size{0};\n", axis);
    }
    return text;
  }

  /// From the thread to the coordinates and `i`.
  [[nodiscard]] std::string tile_place(size_t across) const {
    std::string text = fmt::format(
        "  const bool is_vector = vectors > 0;\n  const int step_bits = is_vector ? {} : 0;\n"
        "  long rest = GROUP >> {}, whole, tiles;\n",
        bits_in(lanes_), bits_in(kStackedTiles));
    for (size_t axis = layout_.rank; axis-- > 0;) {
      std::string side_bits = "0";
      std::string within = "0";
      if (axis == layout_.last()) {
        side_bits = fmt::format("({} + step_bits)", bits_in(kTileThreads));
        within = "(THREAD % 4 + THREAD / 128 * 4) << step_bits";
      } else if (axis == across) {
        side_bits = std::to_string(bits_in(kStackedTiles * kTileRows));
        within = fmt::format("(GROUP & {}) * 32 + THREAD / 4 % 32", kStackedTiles - 1);
      }
      text += axis == 0 ? "  whole = rest; rest = tiles = 0;\n"
                        : fmt::format(
                              "  tiles = ((size{} - 1) >> {}) + 1; whole = rest; rest /= tiles;\n",
                              axis, side_bits);
      text += fmt::format(
          "  long c{0} = ((whole - rest * tiles) << {1}) + ({2});\n  if (c{0} >= size{0}) "
          "return;\n",
          axis, side_bits, within);
    }
    std::string flat = "c0";
    for (size_t axis = 1; axis < layout_.rank; ++axis) {
      flat = fmt::format("({0}) * size{1} + c{1}", flat, axis);
    }
    return fmt::format("{}  long i = {};\n", text, flat);
  }

  /// In elements.
  [[nodiscard]] std::string place_of(size_t index) const {
    if (job_.inputs[index].is_dense) {
      return "i";
    }
    std::string text = fmt::format("a{}_offset", index);
    for (size_t axis = 0; axis < layout_.rank; ++axis) {
      text += fmt::format(" + c{0} * a{1}_stride{0}", axis, index);
    }
    return text;
  }

  [[nodiscard]] std::string stride_of(size_t index) const {
    return job_.inputs[index].is_dense ? "1" : fmt::format("a{}_stride{}", index, layout_.last());
  }

  /// A user's own buffer, or a memory manager's, may lie anywhere.
  [[nodiscard]] std::string is_aligned() const {
    std::string addresses = "0";
    for (size_t index = 0; index < job_.inputs.size(); ++index) {
      if (job_.inputs[index].is_dense && job_.inputs[index].holder != nullptr) {
        addresses += fmt::format(" | (size_t)a{}", index);
      }
    }
    for (size_t index = 0; index < outputs(); ++index) {
      addresses += fmt::format(" | (size_t)r{}", index);
    }
    return fmt::format("({}) % 16 == 0", addresses);
  }

  static std::string word_of(DType type, int64_t lanes) {
    constexpr std::array kWords = {"uchar", "ushort", "uint", "uint2", "uint4"};
    return kWords.at(
        static_cast<size_t>(std::countr_zero(size_of(type) * static_cast<size_t>(lanes))));
  }

  /// How many elements a visit with that many lanes computes.
  [[nodiscard]] int64_t elements_of(int64_t lanes) const { return lanes > 1 ? lanes * words_ : 1; }

  [[nodiscard]] std::string declared(char letter, size_t index, DType type, int64_t lanes) const {
    const std::string word =
        lanes > 1 ? fmt::format("{} word[{}]; ", word_of(type, lanes), words_) : "";
    return fmt::format("    union {{ {}{} at[{}]; }} {}{};\n", word, c_type(type),
                       elements_of(lanes) * parts_of(type), letter, index);
  }

  /// A line for each of a thread's vectors, from its number and its distance in words.
  template <typename Line>
  [[nodiscard]] std::string for_each_word(Line line) const {
    std::string text;
    for (int64_t word = 0; word < words_; ++word) {
      text += line(word, word > 0 ? fmt::format("{} * vectors", word) : "0");
    }
    return text;
  }

  /// Into `x0.at`, `x1.at`, ...
  [[nodiscard]] std::string load(size_t index, int64_t lanes) const {
    const Access& input = job_.inputs[index];
    const DType type = input.node->dtype;
    const std::string pointer =
        fmt::format("    GLOBAL const {}* p{} = a{} + ({}) * {};\n", c_type(type), index, index,
                    place_of(index), parts_of(type));
    std::string text = declared('x', index, type, lanes) + pointer;
    if (lanes > 1) {
      const std::string whole = for_each_word([&](int64_t word, const std::string& distance) {
        return fmt::format("    x{0}.word[{1}] = ((GLOBAL const {2}*)p{0})[{3}];\n", index, word,
                           word_of(type, lanes), distance);
      });
      if (input.is_dense) {
        return text + whole;
      }
      text += fmt::format("    if ({} == 1 && (size_t)p{} % sizeof x{}.word == 0)\n{}    else\n",
                          stride_of(index), index, index, whole);
    }
    return text + fmt::format(
                      "    for (int p = 0; p < {1}; ++p) x{0}.at[p] = p{0}[p / {2} * {2} * {3} + p "
                      "% {2}];\n",
                      index, lanes * parts_of(type), parts_of(type), stride_of(index));
  }

  [[nodiscard]] std::string store(size_t index, int64_t lanes) const {
    const DType type = code_.results[index].type;
    if (lanes == 1) {
      return fmt::format("    for (int p = 0; p < {1}; ++p) r{0}[i * {1} + p] = y{0}.at[p];\n",
                         index, parts_of(type));
    }
    return for_each_word([&](int64_t word, const std::string& distance) {
      // NVRTC splits many a plain store of a word.
      return fmt::format("    STORE_WHOLE((GLOBAL {0}*)(r{1} + i * {2}) + {3}, y{1}.word[{4}]);\n",
                         word_of(type, lanes), index, parts_of(type), distance, word);
    });
  }

  /// Computes an element, or the thread's vectors of that many, from `i` on.
  [[nodiscard]] std::string visit(int64_t lanes) const {
    std::string before;
    std::string after;
    std::vector<std::string> arguments;
    for (size_t index = 0; index < job_.inputs.size(); ++index) {
      const DType type = job_.inputs[index].node->dtype;
      if (job_.inputs[index].holder == nullptr) {
        arguments.push_back(fmt::format("{} + lane * {}", place_of(index), stride_of(index)));
        continue;
      }
      before += load(index, lanes);
      arguments.push_back(
          parts_at(fmt::format("x{}.at", index), fmt::format("lane * {}", parts_of(type)), type));
    }
    if (is_fold()) {
      arguments.push_back(parts_at("total", "0", formula_.total));
    }
    for (size_t index = 0; const DType type : code_.scalars) {
      arguments.push_back(c_parts(fmt::format("s{}", index++), type));
    }
    for (size_t index = 0; index < outputs(); ++index) {
      const DType type = code_.results[index].type;
      before += declared('y', index, type, lanes);
      arguments.push_back(fmt::format("y{}.at + lane * {}", index, parts_of(type)));
      after += store(index, lanes);
    }
    return fmt::format(
        "{}    #pragma unroll\n    for (int lane = 0; lane < {}; ++lane)\n      compute({}{});\n{}",
        before, elements_of(lanes), fmt::join(arguments, ", "), is_fold() ? ", total" : "", after);
  }

  [[nodiscard]] std::string map() const {
    using fmt::arg;
    return fmt::format(
        kMap, arg("run", elements_of(lanes_)), arg("element", visit(1)),
        arg("place", layout_.across ? tile_place(*layout_.across)
                                    : fmt::format(kFlatMap, arg("run", elements_of(lanes_)),
                                                  arg("coordinates", coordinates()))),
        arg("vector",
            lanes_ > 1
                ? fmt::format("  if (is_vector && {}) {{\n{}{}    return;\n  }}\n", is_aligned(),
                              words_ > 1 ? fmt::format("    i = thread * {};\n", lanes_) : "",
                              visit(lanes_))
                : ""),
        arg("advance", layout_.is_dense ? "" : fmt::format(", ++c{}", layout_.last())));
  }

  [[nodiscard]] std::string identity() const {
    const Bytes bytes = formula_.reduction->identity_in(formula_.total);
    const DType part = facts_of(formula_.total).part;
    if (formula_.total == DType::kComplex64) {
      return c_constant(part, bytes[0] & UINT32_MAX) + ", " + c_constant(part, bytes[0] >> 32);
    }
    return c_constant(part, bytes[0]) +
           (is_of(formula_.total, kComplex) ? ", " + c_constant(part, bytes[1]) : "");
  }

  [[nodiscard]] std::string fold() const {
    using fmt::arg;
    const DType total = formula_.total;
    const std::string vector =
        lanes_ == 1
            ? ""
            : fmt::format(
                  "  #pragma unroll {}\n"
                  "  for (long at = part * team + member; at < vectors; at += parts * team) {{\n"
                  "    const long i = first + at * {};\n{}{}  }}\n",
                  has_room_for_several(job_, code_, kMostFoldInstructions) ? kSeveral : 1, lanes_,
                  coordinates(), visit(lanes_));
    return fmt::format(
        kFold, arg("type", c_type(total)), arg("size", parts_of(total)),
        arg("identity", identity()), arg("aligned", is_aligned()), arg("vector", vector),
        arg("lanes", lanes_), arg("coordinates", coordinates()), arg("element", visit(1)),
        arg("other", parts_at("totals", "other", total)),
        arg("total", parts_at("total", "0", total)), arg("result_type", c_type(formula_.result)));
  }

  const Job& job_;
  const Formula& formula_ = job_.formula;
  const Layout& layout_ = job_.layout;
  Code code_ = element_code(formula_);
  int64_t lanes_ = vector_length(formula_);
  int64_t words_ = vectors_of_thread(job_);
};

}  // namespace

int64_t vector_length(const Formula& formula) {
  size_t widest = 2;
  size_t streams = formula.outputs.size();
  for (const Step& step : formula.steps) {
    widest = step.role == Step::Role::kArray ? std::max(widest, size_of(step.dtype)) : widest;
    streams += step.role == Step::Role::kArray ? 1 : 0;
  }
  for (const uint16_t output : formula.outputs) {
    widest = formula.reduction == nullptr ? std::max(widest, size_of(formula.steps[output].dtype))
                                          : widest;
  }
  const bool is_large = streams > kMostVectorStreams || formula.steps.size() > kMostVectorSteps;
  return is_large ? 1 : static_cast<int64_t>(16 / widest);
}

int64_t vectors_of_thread(const Job& job) {
  const bool pays =
      job.formula.reduction == nullptr && job.scalars.size() >= kManyScalars &&
      std::ranges::all_of(job.inputs, [](const Access& input) { return input.holder != nullptr; });
  return pays && has_room_for_several(job, element_code(job.formula), kMostMapInstructions)
             ? kSeveral
             : 1;
}

std::string gpu_source(const Job& job, const std::string& name) {
  return KernelWriter(job).source(name);
}

}  // namespace kerntap::fusion
