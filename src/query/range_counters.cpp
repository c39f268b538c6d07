#include "query/range_counters.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <optional>

#include "read/support/folded.hpp"

namespace kerntap::tool {
namespace {

using Hint = RangeCounters::Hint;
using namespace std::string_view_literals;

constexpr std::array kIdKeys = {", seq = "sv,     ", stashed seq = "sv,
                                ", op_id = "sv,   ", input_op_ids = "sv,
                                ",program_id="sv, ",unique_hlo_op_id="sv};

/// A number after one of these words counts passages, whatever its stride.
constexpr std::array kStepWords = {"step"sv,  "iter"sv,       "iteration"sv,
                                   "it"sv,    "epoch"sv,      "timestep"sv,
                                   "frame"sv, "repetition"sv, "generation"sv};
/// After these it counts them if it goes up one by one. `batch 32` and `batch 64` are sizes.
constexpr std::array kItemWords = {"batch"sv, "microbatch"sv, "minibatch"sv, "request"sv, "run"sv,
                                   "round"sv, "cycle"sv,      "trial"sv,     "sample"sv,  "token"sv,
                                   "rep"sv,   "repeat"sv,     "call"sv,      "loop"sv,    "i"sv};
/// After these it names a part of a model or of a machine, even if each part runs only once.
constexpr std::array kPartWords = {"layer"sv, "layers"sv, "block"sv,  "blocks"sv, "stage"sv,
                                   "level"sv, "head"sv,   "expert"sv, "conv"sv,   "h"sv,
                                   "rank"sv,  "device"sv, "gpu"sv,    "cuda"sv,   "stream"sv};
/// After these it is a size, and never a counter.
constexpr std::array kSizeWords = {"size"sv,  "len"sv,    "length"sv, "dim"sv, "bytes"sv,
                                   "width"sv, "height"sv, "m"sv,      "n"sv,   "k"sv};

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kMostNumbersInName = 8;

bool is_ascii_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The last word of the text in lower case, if only a few separators follow it.
std::string last_word(std::string_view text) {
  const size_t end = text.find_last_not_of(" _-#=:.[(/") + 1;
  size_t begin = end;
  while (begin > 0 && is_ascii_letter(text[begin - 1])) {
    --begin;
    // A capital starts a word, as in `trainStep`, unless the word is all in capitals.
    if (text[begin] <= 'Z' && begin > 0 && text[begin - 1] >= 'a') {
      break;
    }
  }
  return read::folded(text.substr(begin, end - begin));
}

/// Nothing for a size, such as either number of `128x256`.
std::optional<Hint> hint_between(std::string_view before, std::string_view after) {
  const std::string word = last_word(before);
  const auto is_in = [&word](const auto& words) { return std::ranges::count(words, word) > 0; };
  const bool follows_factor =
      before.size() > 1 && before.back() == 'x' && is_ascii_digit(before[before.size() - 2]);
  const bool has_next_factor = after.size() > 1 && after[0] == 'x' && is_ascii_digit(after[1]);
  if (is_in(kSizeWords) || follows_factor || has_next_factor) {
    return std::nullopt;
  }
  if (is_in(kStepWords)) {
    return Hint::kStep;
  }
  if (is_in(kItemWords)) {
    return Hint::kItem;
  }
  // Such numbers are in `conv1`, `2d` and `fusion.3`.
  const bool touches_word = (!before.empty() && is_ascii_letter(before.back())) ||
                            before.ends_with('.') ||
                            (!after.empty() && is_ascii_letter(after.front()));
  return touches_word || is_in(kPartWords) ? Hint::kName : Hint::kNone;
}

/// A name, taken apart into its family and the numbers that may be counters.
struct NumberedName {
  struct Number {
    size_t begin = 0;
    size_t length = 0;
    Hint hint = Hint::kNone;
    std::optional<uint64_t> value;  ///< Nothing for a star.
  };

  std::string family;
  std::vector<Number> numbers;

  explicit NumberedName(std::string_view name) {
    // PyTorch's `emit_nvtx` ends a name with the sizes of tensors. Those numbers are not counters.
    const std::string_view text = name.substr(0, name.find(", sizes = "));
    size_t copied = 0;
    size_t end = 0;
    while (numbers.size() < kMostNumbersInName) {
      const size_t begin = text.find_first_of("*0123456789", end);
      if (begin == std::string_view::npos) {
        break;
      }
      std::optional<uint64_t> value;
      if (text[begin] == '*') {
        end = begin + 1;
      } else {
        end = std::min(text.find_first_not_of(kDigits, begin), text.size());
        std::from_chars(text.data() + begin, text.data() + end, value.emplace(UINT64_MAX));
        if (end + 1 < text.size() && text[end] == '.' && is_ascii_digit(text[end + 1])) {
          end = text.find_first_not_of(kDigits, end + 1);  // A fraction counts nothing.
          continue;
        }
      }
      if (const auto hint = hint_between(text.substr(0, begin), text.substr(end))) {
        numbers.push_back({begin, end - begin, *hint, value});
        family.append(name.substr(copied, begin - copied)).push_back('*');
        copied = end;
      }
    }
    family.append(numbers.empty() ? "" : name.substr(copied));
  }
};

}  // namespace

std::string without_ids(std::string name) {
  if (name.find('=') == std::string::npos) {
    return name;
  }
  for (const std::string_view key : kIdKeys) {
    for (size_t at = name.find(key); at != std::string::npos; at = name.find(key, at)) {
      const size_t value = at + key.size();
      const size_t end = name[value] == '['
                             ? std::min(name.find(']', value), name.size() - 1) + 1
                             : std::min(name.find_first_not_of(kDigits, value), name.size());
      if (end == value) {
        at = value;
      } else {
        name.erase(at, end - at);
      }
    }
  }
  return name;
}

void RangeCounters::Series::append(const Series& later) {
  if (later.least > later.most) {
    return;
  }
  if (least > most) {
    first = later.first;
  } else if (process == later.process && last != later.first) {
    const uint64_t change = std::max(last, later.first) - std::min(last, later.first);
    ++(later.first > last ? rises : falls);
    stride = std::gcd(stride, change);
    travel += static_cast<double>(change);
  }
  hint = later.hint;
  process = later.process;
  last = later.last;
  least = std::min(least, later.least);
  most = std::max(most, later.most);
  rises += later.rises;
  falls += later.falls;
  stride = std::gcd(stride, later.stride);
  travel += later.travel;
}

bool RangeCounters::Series::counts() const {
  // A model has fewer parts than this, and nobody reads a table with so many rows of one family.
  constexpr double kMany = 1000;
  // How many values it takes, by the hint: for a number that never comes back, and one that does.
  constexpr std::array<std::array<double, 2>, 4> kLeastValues = {
      {{2, 10}, {2, 10}, {10, kMany}, {kMany, kMany}}};

  if (stride == 0) {
    return false;
  }
  const auto changes = static_cast<double>(rises + falls);
  const bool comes_back = rises > 0 && falls > 0;
  const uint64_t strides = (most - least) / stride;
  const double values = static_cast<double>(strides) + 1;
  // It skips few values and makes small steps. Threads that share a queue of tasks still do.
  const bool goes_one_by_one = stride == 1 && values <= 1.25 * (changes + 1) &&
                               travel / changes <= std::max(2.0, values / 16);
  if (!goes_one_by_one && hint != Hint::kStep) {
    return !comes_back && std::min(values, changes + 1) >= kMany;
  }
  return std::min(values, changes + 1) >=
         kLeastValues.at(static_cast<size_t>(hint)).at(comes_back ? 1 : 0);
}

// NOLINTNEXTLINE(misc-no-recursion): a path's depth is bounded.
void RangeCounters::observe(const std::shared_ptr<const read::RangePath>& path) {
  if (!path || (path->depth <= observed_.size() && observed_[path->depth - 1] == path)) {
    return;
  }
  observe(path->outer);
  observed_.resize(path->depth - 1);
  observed_.push_back(path);
  if (std::ranges::any_of(path->name, is_ascii_digit)) {
    observe_name(without_ids(path->name));
  }
}

void RangeCounters::observe_name(const std::string& name) {
  const NumberedName parts(name);
  if (parts.numbers.empty() ||
      (families_.size() >= kMostFamilies && !families_.contains(parts.family))) {
    return;
  }
  std::vector<Series>& family = families_[parts.family];
  family.resize(std::max(family.size(), parts.numbers.size()));
  for (size_t place = 0; place < parts.numbers.size(); ++place) {
    if (const auto value = parts.numbers[place].value) {
      family[place].append({.hint = parts.numbers[place].hint,
                            .process = process_,
                            .first = *value,
                            .last = *value,
                            .least = *value,
                            .most = *value});
    }
  }
}

void RangeCounters::mark_as_counter(Series& series) {
  counters_ += std::exchange(series.is_counter, true) ? 0 : 1;
}

void RangeCounters::merge(const RangeCounters& later) {
  // A part has a bounded number of families, so the last one that is taken in may pass the limit.
  const bool has_room = families_.size() < kMostFamilies;
  for (const auto& [name, theirs] : later.families_) {
    if (has_room || families_.contains(name)) {
      std::vector<Series>& family = families_[name];
      family.resize(std::max(family.size(), theirs.size()));
      for (size_t place = 0; place < theirs.size(); ++place) {
        family[place].append(theirs[place]);
        if (theirs[place].is_counter) {
          mark_as_counter(family[place]);
        }
      }
    }
  }
}

void RangeCounters::decide() {
  for (auto& [name, family] : families_) {
    for (Series& series : family) {
      if (series.counts()) {
        mark_as_counter(series);
      }
    }
  }
}

void RangeCounters::adopt(const RangeCounters& other) {
  for (const auto& [name, theirs] : other.families_) {
    for (size_t place = 0; place < theirs.size(); ++place) {
      if (theirs[place].is_counter) {
        std::vector<Series>& family = families_[name];
        family.resize(std::max(family.size(), theirs.size()));
        mark_as_counter(family[place]);
      }
    }
  }
}

std::string RangeCounters::grouped(const std::string& name) const {
  std::string text = without_ids(name);
  if (counters_ == 0) {
    return text;
  }
  const NumberedName parts(text);
  if (const auto family = families_.find(parts.family); family != families_.end()) {
    for (size_t place = std::min(parts.numbers.size(), family->second.size()); place-- > 0;) {
      if (family->second[place].is_counter) {
        text.replace(parts.numbers[place].begin, parts.numbers[place].length, 1, '*');
      }
    }
  }
  return text;
}

bool RangeCounters::has_counter(const std::string& name) const {
  const auto family = counters_ > 0 ? families_.find(NumberedName(name).family) : families_.end();
  return family != families_.end() && std::ranges::any_of(family->second, &Series::is_counter);
}

}  // namespace kerntap::tool
