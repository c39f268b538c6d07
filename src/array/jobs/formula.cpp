// What a formula is called, how it reads, and what it costs.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "array/jobs/job.hpp"

namespace kerntap::fusion {
namespace {

constexpr size_t kOperationsInName = 3;
constexpr uint8_t kTightest = 13;

struct Phrase {
  std::string text;
  uint8_t precedence = kTightest;

  /// Each operand's text is used once, unless it is a name.
  std::string within(unsigned least) {
    std::string own = precedence == kTightest && !text.ends_with(')') ? text : std::move(text);
    return precedence < least ? '(' + own + ')' : own;
  }
};

Phrase phrase_of(const Step& step, std::vector<Phrase>& phrases) {
  if (step.role != Step::Role::kOperation) {
    constexpr std::string_view kLetters = "ais";
    return {fmt::format("{}{}", kLetters[static_cast<size_t>(step.role)], step.operands[0])};
  }
  const Operation& row = step.row();
  const auto operand = [&](size_t index, unsigned least) {
    return phrases[step.operands[index]].within(least);
  };
  if (row.symbol != nullptr) {
    return {row.arity == 1 ? row.symbol + operand(0, kTightest)
                           : fmt::format("{} {} {}", operand(0, row.precedence), row.symbol,
                                         operand(1, row.precedence + 1U)),
            row.precedence};
  }
  std::string text(std::string_view(row.name) == "astype" ? kerntap::name_of(step.dtype)
                                                          : row.name);
  for (size_t index = 0; index < row.arity; ++index) {
    text += (index == 0 ? "(" : ", ") + operand(index, 0);
  }
  return {text + ')'};
}

double flops_of(const Operation& row, DType work) {
  if (!is_of(work, kInexact)) {
    return 0;
  }
  return is_of(work, kComplex) ? row.complex_flops : row.flops;
}

template <typename Item>
void append_bytes(std::string& key, std::span<const Item> items) {
  key.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

}  // namespace

void Formula::append_key(std::string& key) const {
  const auto kind = reduction != nullptr ? 1 + (reduction - all_reductions().data()) : 0;
  const std::array<uint16_t, 6> head = {
      static_cast<uint16_t>(uses_fma),       static_cast<uint16_t>(steps.size()),
      static_cast<uint16_t>(outputs.size()), static_cast<uint16_t>(kind),
      static_cast<uint16_t>(total),          static_cast<uint16_t>(result)};
  append_bytes<uint16_t>(key, head);
  append_bytes<Step>(key, steps);
  append_bytes<uint16_t>(key, outputs);
}

std::string expression_of(const Formula& formula) {
  std::vector<unsigned> uses(formula.steps.size());
  for (const Step& step : formula.steps) {
    for (size_t index = 0; step.role == Step::Role::kOperation && index < step.row().arity;
         ++index) {
      ++uses[step.operands[index]];
    }
  }
  for (const uint16_t output : formula.outputs) {
    ++uses[output];
  }
  std::string text;
  std::vector<Phrase> phrases;
  for (size_t shared = 0; const Step& step : formula.steps) {
    Phrase phrase = phrase_of(step, phrases);
    if (step.role == Step::Role::kOperation && uses[phrases.size()] > 1) {
      text += fmt::format("t{} = {}; ", shared, phrase.text);
      phrase = {fmt::format("t{}", shared++)};
    }
    phrases.push_back(std::move(phrase));
  }
  std::vector<std::string_view> results;
  for (const uint16_t output : formula.outputs) {
    results.push_back(phrases[output].text);
  }
  return formula.reduction != nullptr
             ? fmt::format("{}{}({})", text, formula.reduction->name, results[0])
             : fmt::format("{}{}", text, fmt::join(results, ", "));
}

uint64_t hash_of(const Formula& formula) {
  std::string key;
  formula.append_key(key);
  return std::hash<std::string>()(key);
}

std::string name_of(const Formula& formula) {
  std::vector<std::string_view> words;
  for (const Step& step : formula.steps) {
    if (step.role == Step::Role::kOperation && words.size() < kOperationsInName &&
        std::ranges::count(words, step.row().name) == 0) {
      words.emplace_back(step.row().name);
    }
  }
  if (formula.reduction != nullptr || words.empty()) {
    words.emplace_back(formula.reduction != nullptr ? formula.reduction->name : "fill");
  }
  return fmt::format("fused_{}_{:06x}", fmt::join(words, "_"), hash_of(formula) & 0xffffff);
}

double flops_of_element(const Formula& formula) {
  double flops = 0;
  for (const Step& step : formula.steps) {
    flops += step.role == Step::Role::kOperation ? flops_of(step.row(), step.work) : 0;
  }
  if (formula.reduction != nullptr && is_of(formula.result, kInexact)) {
    flops += flops_of(row_named(formula.reduction->merge), formula.total);
  }
  return flops;
}

}  // namespace kerntap::fusion
