#include "probes/capture/chooser.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "format/launchers.hpp"
#include "format/name_pattern.hpp"
#include "format/settings.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

using capture::Choice;

struct Counts {
  std::mutex mutex;
  std::map<uint32_t, Candidate> candidates;
  std::vector<uint64_t> by_choice = std::vector<uint64_t>(capture_orders().choices.size());
  /// For each context, whether each choice admits its Python stack.
  std::unordered_map<uint32_t, std::vector<bool>> admitted;
};

/// The identifiers, numbers and wildcards of a name.
std::vector<std::string> words_in(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '*' ||
        letter == '?') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase_if(words, [](const std::string& word) { return word.empty() || word == "*"; });
  return words;
}

/// A table shortens a template's arguments, as in `elementwise_kernel<…CUDAFunctor_add…>`. So the
/// words after the name need only occur in the kernel's full name, in the same order.
bool is_named(const std::string& symbol, std::string pattern) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = pattern.find(kAnonymous)) != std::string::npos;) {
    pattern.erase(at, kAnonymous.size());
  }
  constexpr std::string_view kEllipsis = "…";
  for (size_t at = 0; (at = pattern.find(kEllipsis)) < pattern.find('<');) {
    pattern.replace(at, kEllipsis.size(), "*");
  }
  const size_t cut = std::min(pattern.find_first_of("<(", 1), pattern.size());
  if (!format::symbol_matches(pattern.substr(0, cut), symbol)) {
    return false;
  }
  const std::vector<std::string> wanted = words_in(pattern.substr(cut));
  const std::string name = wanted.empty() ? "" : demangled(symbol);
  const std::vector<std::string> words =
      words_in(name.substr(std::min(name.find('<'), name.size())));
  auto next = words.begin();
  return std::ranges::all_of(wanted, [&](const std::string& one) {
    if (name == symbol) {
      return format::glob_matches('*' + one + '*', symbol);
    }
    next = std::find_if(next, words.end(), [&one](const std::string& word) {
      return format::glob_matches(one, word);
    });
    return next != words.end() && (++next, true);
  });
}

bool admits_kernel(const Choice& choice, const std::string& symbol) {
  static const std::optional<format::Rank> rank = format::own_rank();
  return (choice.rank == 0 || (rank && choice.rank == rank->number + 1)) &&
         (choice.symbol_key == 0 || choice.symbol_key == capture::symbol_key_of(symbol)) &&
         (choice.name.empty() || is_named(symbol, choice.name));
}

std::vector<bool> choices_that_admit(uint32_t context) {
  struct Stack {
    uint64_t key = 0;
    std::vector<std::pair<std::string, uint64_t>> lines;
  } stack;
  kerntap_recorder_list_lines(
      context,
      [](const kerntap_source_line* line, void* user) {
        auto& own = *static_cast<Stack*>(user);
        own.key = capture::stack_key_with(own.key, line->function);
        own.lines.emplace_back(line->file, line->line);
      },
      &stack);
  std::vector<bool> admitted;
  for (const Choice& choice : capture_orders().choices) {
    const auto is_its_line = [&choice](const auto& line) {
      return format::line_matches(choice.line, {line.first}, line.second);
    };
    admitted.push_back((choice.stack_key == 0 || choice.stack_key == stack.key) &&
                       (choice.line.empty() || std::ranges::any_of(stack.lines, is_its_line)));
  }
  return admitted;
}

bool admits_context(Counts& counts, size_t index, uint32_t context) {
  const Choice& choice = capture_orders().choices[index];
  if (choice.line.empty() && choice.stack_key == 0) {
    return true;
  }
  context = context != 0 ? context : kerntap_recorder_last_context();
  std::vector<bool>& admitted = counts.admitted[context];
  if (admitted.empty()) {
    admitted = choices_that_admit(context);
  }
  return admitted[index];
}

}  // namespace

const capture::Orders& capture_orders() {
  static const auto& orders = *new capture::Orders(
      capture::Orders::from_text(format::text_in_variable(format::kCaptureVariable)));
  return orders;
}

bool may_be_chosen(const std::string& symbol) {
  return std::ranges::any_of(capture_orders().choices, [&symbol](const Choice& choice) {
    return admits_kernel(choice, symbol);
  });
}

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  return name ? name.get() : symbol;
}

Candidate* Candidate::of(kerntap_backend backend, uint32_t kernel, const std::string& symbol) {
  if (kernel == 0 || kernel == KERNTAP_FILTERED_KERNEL || !may_be_chosen(symbol)) {
    return nullptr;
  }
  auto& counts = taps::immortal<Counts>();
  const std::scoped_lock lock(counts.mutex);
  const auto [entry, is_new] = counts.candidates.try_emplace(kernel);
  Candidate& candidate = entry->second;
  if (is_new) {
    candidate.backend_ = backend;
    candidate.kernel_ = kernel;
    candidate.symbol_ = symbol;
    for (size_t index = 0; index < counts.by_choice.size(); ++index) {
      if (admits_kernel(capture_orders().choices[index], symbol)) {
        candidate.interests_.push_back({index});
      }
    }
  }
  return &candidate;
}

std::optional<capture::Start> Candidate::count(uint64_t launch, uint32_t context) {
  if (launch == 0) {
    return std::nullopt;
  }
  auto& counts = taps::immortal<Counts>();
  const std::vector<Choice>& choices = capture_orders().choices;
  std::vector<uint64_t> requests;
  bool stays_open = false;
  const std::scoped_lock lock(counts.mutex);
  for (Interest& interest : interests_) {
    const Choice& choice = choices[interest.choice];
    uint64_t& number = choice.is_per_kernel ? interest.launches : counts.by_choice[interest.choice];
    if (number < choice.last && admits_context(counts, interest.choice, context) &&
        ++number >= choice.first) {
      requests.push_back(choice.request);
    }
    stays_open = stays_open || number < choice.last;
  }
  is_open_.store(stays_open, std::memory_order_relaxed);
  if (requests.empty()) {
    return std::nullopt;
  }
  return capture::Start{.launch = launch,
                        .kernel = kernel_,
                        .host_ns = kerntap_recorder_now_ns(),
                        .backend = backend_,
                        .symbol = symbol_,
                        .requests = std::move(requests)};
}

}  // namespace kerntap::probes
