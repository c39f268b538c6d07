#include "query/steps/issue_maker.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "query/origin.hpp"
#include "read/support/folded.hpp"
#include "read/support/hashing.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {
namespace {

using namespace std::string_view_literals;

constexpr std::array kWordsForSteps = {"step"sv,     "iter"sv,  "iteration"sv,
                                       "timestep"sv, "frame"sv, "token"sv};

/// The files in which frameworks time the candidates for a kernel.
constexpr std::array kTuningFiles = {"/triton/runtime/autotuner.py"sv,
                                     "/_inductor/runtime/triton_heuristics.py"sv,
                                     "/_inductor/select_algorithm.py"sv};
/// The same files also launch the winner, but not through these.
constexpr std::array kTimingFiles = {"/triton/testing.py"sv,
                                     "/_inductor/runtime/benchmarking.py"sv};

bool is_tuning_stack(const std::vector<read::Call>& calls) {
  const auto passes_through = [&calls](const auto& files) {
    return std::ranges::any_of(calls, [&files](const read::Call& call) {
      return std::ranges::any_of(
          files, [&call](std::string_view file) { return call.site->file.ends_with(file); });
    });
  };
  return passes_through(kTimingFiles) && passes_through(kTuningFiles);
}

/// Only some of an autotuner's launches give it away. Those closely between them are its own too.
void join_tuning(std::vector<Issue>& issues) {
  constexpr size_t kFarthest = 16;
  const auto recent = std::span(issues).last(std::min(issues.size(), kFarthest));
  const auto earlier = std::ranges::find_if(recent.rbegin() + 1, recent.rend(), &Issue::is_tuning);
  for (auto issue = recent.rbegin(); earlier != recent.rend() && issue != earlier; ++issue) {
    issue->is_tuning = true;
  }
}

/// The last run of letters in a name, such as "step" of "train_step 17" and of "trainStep".
std::string final_word(std::string_view name) {
  const auto is_letter = [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; };
  size_t end = name.size();
  while (end > 0 && !is_letter(name[end - 1])) {
    --end;
  }
  size_t begin = end;
  while (begin > 0 && is_letter(name[begin - 1]) &&
         (begin == end || name[begin] > 'Z' || name[begin - 1] <= 'Z')) {
    --begin;
  }
  return read::folded(name.substr(begin, end - begin));
}

}  // namespace

RangeRole RangeRole::of(const std::string& name) {
  std::string letters = read::folded(name);
  std::erase_if(letters, [](char c) { return c >= '0' && c <= '9'; });
  const auto has = [&letters](std::string_view part) {
    return letters.find(part) != std::string::npos;
  };
  const std::string word = final_word(name);
  const bool is_xla = name.starts_with("Xla") || name.starts_with("Thunk:");
  return {.hash = read::mix(0, std::string_view(letters)),
          .is_step = std::ranges::count(kWordsForSteps, word) > 0,
          .is_epoch = word == "epoch",
          .is_warm_up =
              word == "warm" || has("warmup") || has("warm_up") || has("warm-up") || has("warm up"),
          .is_tuning = name.starts_with("XlaCompile") || name.starts_with("XlaAutotuner"),
          .is_frameworks = is_xla || has("::") || name.starts_with("nccl")};
}

// NOLINTNEXTLINE(misc-no-recursion): a path's depth is bounded.
const IssueMaker::Place& IssueMaker::place_of_range(
    const std::shared_ptr<const read::RangePath>& path) {
  if (!path) {
    return nowhere_;
  }
  if (path->depth >= ranges_.size() || ranges_[path->depth].first != path) {
    const Place outer = place_of_range(path->outer);
    const RangeRole role = RangeRole::of(path->name);
    ranges_.resize(std::max(ranges_.size(), path->depth + 1));
    const bool begins_call = outer.jitted_call == 0 && path->name.starts_with("XlaModule:");
    ranges_[path->depth] = {
        path,
        {role.hash, role.is_warm_up || outer.is_warm_up, role.is_tuning || outer.is_tuning,
         begins_call ? ++jitted_calls_ : outer.jitted_call}};
  }
  return ranges_[path->depth].second;
}

const IssueMaker::Place& IssueMaker::place_of_stack(const read::Launch& launch) {
  const read::Stack* stack = read::stack_of(launch);
  if (stack == nullptr) {
    return nowhere_;
  }
  const auto [known, is_new] = stacks_.try_emplace(stack);
  if (is_new) {
    known->second = {.hash = reinterpret_cast<uint64_t>(read::sites_of(launch).site),
                     .is_tuning = is_tuning_stack(read::calls_of(launch))};
  }
  return known->second;
}

/// The stream and the graph are no part of a shape, since programs alternate between several.
const IssueMaker::Shape& IssueMaker::shape_of(const read::Launch& launch) {
  return shapes_.of(read::mix(launch.description->facts.hash(), launch.definition), [&launch] {
    const std::string& name = launch.kernel().name;
    return Shape{read::mix_all(0, launch.definition, launch.extents(KERNTAP_FACT_GRID_X),
                               launch.fact(KERNTAP_FACT_BYTES)),
                 name.starts_with("stream_executor::"),
                 name.find("FillFunctor<int>") != std::string::npos};
  });
}

void IssueMaker::add(const read::Launch& launch, std::vector<Issue>& issues) {
  if (launch.description->seen_late) {
    return;
  }
  const bool is_kernel = launch.kernel().kind == KERNTAP_KIND_KERNEL;
  const int64_t start_ns = launch.start_ns.value_or(launch.recorded_ns);
  const int64_t end_ns = launch.end_ns().value_or(start_ns);
  const bool lacks_end = launch.status == read::Status::kUnknown;
  const Place& range = place_of_range(launch.range);
  const bool continues_call =
      std::exchange(last_jitted_call_, range.jitted_call) == range.jitted_call &&
      range.jitted_call != 0;
  // A launch that is handed out late joins the latest issue too, which keeps the issues in order.
  if (!issues.empty() && (continues_call || launch.recorded_ns <= issues.back().last_issue_ns)) {
    Issue& latest = issues.back();
    ++latest.launches;
    latest.kernel = is_kernel && !latest.has_kernel ? launch.definition : latest.kernel;
    latest.has_kernel |= is_kernel;
    latest.lacks_end |= lacks_end;
    latest.last_issue_ns = std::max(latest.last_issue_ns, launch.recorded_ns);
    latest.end_ns = std::max(latest.end_ns, end_ns);
    return;
  }
  const Place& stack =
      *recent_stacks_.of(Origin::token(launch), [&] { return &place_of_stack(launch); });
  const Shape& shape = shape_of(launch);
  // In a trace without stacks, Triton's autotuner shows in how it times each variant of a kernel.
  const bool times_variant = std::exchange(follows_cleared_cache_, shape.clears_cache) &&
                             &stack == &nowhere_ && !launch.kernel().variant.empty();
  const read::Amounts& stated = launch.stated();
  issues.push_back(
      {.kernel = launch.definition,
       .shape_hash =
           static_cast<uint32_t>(read::mix_all(shape.hash, range.jitted_call != 0 ? range.hash : 0,
                                               stated.m(), stated.n(), stated.k())),
       .place_hash = static_cast<uint32_t>(
           read::mix_all(range.hash, stack.hash, launch.definition, last_kernel_)),
       .has_kernel = is_kernel,
       .is_upload =
           !is_kernel && launch.fact(KERNTAP_FACT_DIRECTION) == KERNTAP_DIRECTION_HOST_TO_DEVICE,
       .is_warm_up = range.is_warm_up,
       .is_tuning = range.is_tuning || stack.is_tuning || shape.checks_candidates || times_variant,
       .is_jitted = range.jitted_call != 0,
       .is_untimed = launch.description->is_untimed,
       .lacks_end = lacks_end,
       .issue_ns = launch.recorded_ns,
       .last_issue_ns = launch.recorded_ns,
       .start_ns = start_ns,
       .end_ns = end_ns});
  last_kernel_ = launch.definition;
  if (issues.back().is_tuning) {
    join_tuning(issues);
  }
}

}  // namespace kerntap::tool
