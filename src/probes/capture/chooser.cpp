#include "probes/capture/chooser.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "format/launchers.hpp"
#include "format/name_pattern.hpp"
#include "format/settings.hpp"
#include "probes/capture/kernel_name.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

using capture::Choice;

struct Counts {
  std::mutex mutex;
  std::map<uint32_t, Candidate> candidates;
  /// First one for each choice, and then those of the choices that count each kernel separately.
  std::deque<std::atomic<uint64_t>> launches = decltype(launches)(capture_orders().choices.size());
  /// For each context, whether each choice admits its Python stack.
  std::unordered_map<uint32_t, std::vector<bool>> admitted;
};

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

bool admits_context(size_t index, uint32_t context) {
  auto& counts = taps::immortal<Counts>();
  const std::scoped_lock lock(counts.mutex);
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
    for (size_t index = 0; index < capture_orders().choices.size(); ++index) {
      if (const Choice& choice = capture_orders().choices[index]; admits_kernel(choice, symbol)) {
        candidate.interests_.push_back(
            {index, choice.first, choice.last, !choice.line.empty() || choice.stack_key != 0,
             choice.is_per_kernel ? &counts.launches.emplace_back() : &counts.launches[index]});
      }
    }
  }
  return &candidate;
}

std::optional<capture::Start> Candidate::count(uint64_t launch, uint32_t context) {
  if (launch == 0) {
    return std::nullopt;
  }
  std::vector<uint64_t> choices;
  bool stays_open = false;
  for (const Interest& interest : interests_) {
    uint64_t number = interest.launches->load(std::memory_order_relaxed);
    if (number < interest.last &&
        (!interest.depends_on_stack || admits_context(interest.choice, context))) {
      number = interest.launches->fetch_add(1, std::memory_order_relaxed) + 1;
      if (number >= interest.first && number <= interest.last) {
        choices.push_back(interest.choice);
      }
    }
    stays_open = stays_open || number < interest.last;
  }
  if (!stays_open) {
    is_open_.store(false, std::memory_order_relaxed);
  }
  if (choices.empty()) {
    return std::nullopt;
  }
  return start_of(launch, std::move(choices));
}

capture::Start Candidate::start_of(uint64_t launch, std::vector<uint64_t> choices) const {
  for (uint64_t& index : choices) {
    index = capture_orders().choices[index].request;
  }
  return capture::Start{.launch = launch,
                        .kernel = kernel_,
                        .host_ns = kerntap_recorder_now_ns(),
                        .backend = backend_,
                        .symbol = symbol_,
                        .requests = std::move(choices)};
}

}  // namespace kerntap::probes
