#include "array/cuts/planner.hpp"

#include <cmath>
#include <iterator>

#include "array/jobs/job.hpp"
#include "compute/device_state.hpp"

namespace kerntap::fusion {
namespace {

/// The CPU has no limit, but gains nothing from more streams than a GPU takes.
constexpr size_t kMostParameterBytes = 4096;

/// Every parameter counts as a word, so padding cannot take a kernel past the limit.
constexpr size_t kWordBytes = 8;

/// The counts that a kernel takes beside its sizes.
constexpr size_t kFixedWords = 8;

/// To compute a node twice is cheaper than to store it. One that comes up a third time is likely a
/// loop's state, whose tree would grow with each round.
constexpr uint32_t kMostTimesComputed = 2;

/// This bounds the recursion of `is_plain`.
constexpr size_t kMostPlainOperations = 16;

/// A view has a pointer, an offset and its strides.
size_t input_bytes(const Node& input, bool is_plain, size_t rank) {
  if (input.role == Node::Role::kConstant) {
    return kWordBytes * parts_of(input.dtype);
  }
  return kWordBytes * (is_plain ? 1 : 2 + rank);
}

bool computes(const Node& node) {
  return node.arity > 0 && node.role != Node::Role::kView;
}

/// The nodes below a kernel that is already planned are settled.
std::span<Node* const> open_inputs(const Node& node) {
  return node.inputs().first(node.is_planned ? 0 : node.arity);
}

/// The smallest go first, so that larger ones read them and do not compute them for each element.
bool goes_before(const Node* a, const Node* b) {
  return a->size != b->size ? a->size < b->size
                            : std::ranges::lexicographical_compare(a->shape, b->shape);
}

/// A root keeps the reason for which it was asked for.
void make_result(Node& node, kerntap_cut cut) {
  node.is_result = true;
  node.cut = node.is_root && cut == KERNTAP_CUT_EVAL ? node.cut : cut;
}

}  // namespace

Planner::Planner(Walk& walk, compute::DeviceState& device)
    : walk_(walk),
      device_(device),
      parameter_bytes_(std::min(device.info.max_parameter_bytes, kMostParameterBytes)) {}

void Planner::plan(std::span<Node* const> roots, int max_height, kerntap_cut cut) {
  max_height_ = max_height;
  roots_.clear();
  results_.clear();
  ends_.clear();
  if (KernelLoad load{.parameter_bytes = kWordBytes};
      roots.size() == 1 && is_plain(*roots[0], load) && fits(load, Shape::kMaxRank)) {
    roots[0]->cut = cut;
    results_.push_back(roots[0]);
    ends_.push_back(1);
    return;
  }
  walk_.begin_pass();
  for (Node* root : roots) {
    if (Node& holder = root->holder(); !holder.buffer && walk_.mark(holder)) {
      roots_.push_back(&holder);
    }
  }
  survey();
  for (Node* root : roots_) {
    root->is_root = true;
    root->cut = cut;
  }
  if (may_repeat_) {
    keep_repeated_work();
  }
  place_results();
  place_roots();
  for (Node* result : results_) {
    result->is_result = false;
  }
}

void Planner::KernelLoad::add(const Node& member, const Node& domain) {
  if (is_fused(member)) {
    ++operations;
    return;
  }
  parameter_bytes += input_bytes(member, is_dense(member, domain.size), domain.shape.size());
  if (const Node& holder = member.holder(); computes(holder)) {
    ++waiting_inputs;
    waiting_bytes += static_cast<double>(holder.bytes());
  }
}

bool Planner::fits(const KernelLoad& load, size_t rank) const {
  return load.operations <= kMostOperations &&
         load.parameter_bytes + (kWordBytes * (kFixedWords + rank)) <= parameter_bytes_;
}

/// Whether it is a few operations on stored arrays, within the height, and none of them due to be
/// kept. Such a tree is one kernel, and most are such.
// NOLINTNEXTLINE(misc-no-recursion)
bool Planner::is_plain(Node& node, KernelLoad& load) const {
  if (node.role != Node::Role::kOperation || node.arity == 0 ||
      node.times_computed >= kMostTimesComputed || ++load.operations > kMostPlainOperations) {
    return false;
  }
  node.is_result = false;
  node.kernel_height = 1;
  for (Node* operand : node.inputs()) {
    if (!computes(operand->holder())) {
      load.parameter_bytes += input_bytes(*operand, false, Shape::kMaxRank);
    } else if (is_plain(*operand, load)) {
      node.kernel_height = std::max(node.kernel_height, operand->kernel_height + 1);
    } else {
      return false;
    }
  }
  return node.kernel_height <= max_height_;
}

/// Fills `order_`, and marks the results that no limit decides.
void Planner::survey() {
  order_.clear();
  may_repeat_ = false;
  walk_.begin_pass();
  KernelLoad load{.parameter_bytes = kWordBytes * roots_.size()};
  const auto below = [](const Node& node) {
    return tallest_first(
        node, [](const Node& operand) { return operand.height.load(std::memory_order_relaxed); });
  };
  for (Node* root : roots_) {
    walk_.post_order(*root, below, [&](Node& node) { note(node, load); });
  }
  size_t arrays = roots_.size() - 1 + (2 * load.waiting_inputs);  // Results are inputs too.
  size_t rank = 0;
  int height = 0;
  for (const Node* node : order_) {
    arrays += computes(*node) || node->role == Node::Role::kConstant ? 0 : 1;
    rank = std::max(rank, node->shape.size());
    height = std::max(height, computes(*node) ? node->kernel_height : 0);
  }
  load.parameter_bytes += arrays * kWordBytes * (2 + rank);
  room_bytes_ = load.waiting_inputs > 2 ? device_.allocator.room_bytes() : HUGE_VAL;
  all_fit_ = roots_.empty() ||
             (height <= max_height_ && fits(load, rank) && load.waiting_bytes <= room_bytes_ / 2);
}

void Planner::note(Node& node, KernelLoad& load) {
  order_.push_back(&node);
  node.is_result = node.is_planned = node.is_root = false;
  node.times_planned = node.times_computed;
  node.is_backed = node.buffer || node.role == Node::Role::kReduction ||
                   std::ranges::any_of(node.inputs(), [&node](const Node* operand) {
                     return operand->is_backed && operand->size >= node.size;
                   });
  if (computes(node)) {
    measure_in_kernel(node);
    ++load.operations;
    may_repeat_ |= node.times_computed >= kMostTimesComputed;
  } else if (node.role == Node::Role::kConstant) {
    load.parameter_bytes += input_bytes(node, true, 0);
  }
  Node& needed = node.holder();
  if (computes(needed) && !needed.is_result &&
      (&needed != &node || node.role == Node::Role::kReduction)) {
    make_result(needed, KERNTAP_CUT_EVAL);
    node.is_backed |= node.size <= needed.size;
    ++load.waiting_inputs;
    load.waiting_bytes += static_cast<double>(needed.bytes());
    may_repeat_ = true;
  }
}

void Planner::keep_repeated_work() {
  for (Node* node : order_) {
    if (node->is_result) {
      count_uses({&node, 1});
    }
  }
  std::vector<Node*> rest = roots_;
  std::erase_if(rest, [](const Node* root) { return root->is_result; });
  count_uses(rest);
}

/// Counts the nodes that their kernel computes, and makes results of those that it should read.
void Planner::count_uses(std::span<Node* const> results) {
  walk_.begin_pass();
  const bool is_last = !results.empty() && !results[0]->is_result;
  const auto below = [&](const Node& node) {
    std::array<Node*, 3> fused{};
    for (size_t index = 0; Node* operand : node.inputs()) {
      // What is larger than any of its inputs may well be too large to store.
      const bool is_worn = operand->times_planned >= kMostTimesComputed && operand->is_backed;
      if (is_fused(*operand) && !walk_.has_visited(*operand) &&
          (operand->is_root ? !is_last : is_worn)) {
        make_result(*operand, KERNTAP_CUT_EVAL);
        all_fit_ = false;
      }
      fused[index++] = is_fused(*operand) ? operand : nullptr;
    }
    return fused;
  };
  for (Node* result : results) {
    walk_.post_order(*result, below, [](Node& node) { ++node.times_planned; });
  }
}

/// A cut makes one more input for the trees that were measured before it, so it goes on until none
/// is needed.
void Planner::cut_what_is_too_large() {
  for (uint32_t place = 0; Node* node : order_) {
    node->visit.number = place++;
  }
  for (bool has_cut = true; std::exchange(has_cut, false);) {
    std::vector<Members> members(order_.size());
    users_.assign(order_.size(), 0);
    for (const Node* node : order_) {
      std::ranges::for_each(open_inputs(*node),
                            [this](const Node* operand) { ++users_[operand->visit.number]; });
    }
    for (Node* node : order_) {
      while (computes(*node) && !node->is_planned && cut_operands(*node, members)) {
        has_cut = true;
      }
      for (const Node* operand : open_inputs(*node)) {
        if (--users_[operand->visit.number] == 0) {
          members[operand->visit.number] = Members();
        }
      }
    }
  }
}

/// Finds the nodes of the kernel that would end at this one. If they are too much, it cuts off the
/// tallest operand, and returns true.
bool Planner::cut_operands(Node& node, std::vector<Members>& members) {
  Members all;
  for (Node* operand : node.inputs()) {
    const uint32_t& place = operand->visit.number;
    const auto more =
        is_fused(*operand) ? std::span<const uint32_t>(members[place]) : std::span(&place, 1);
    Members joined;
    joined.reserve(all.size() + more.size() + 1);
    std::ranges::set_union(all, more, std::back_inserter(joined));
    all = std::move(joined);
  }
  const Node& domain = node.role == Node::Role::kReduction ? *node.operands[0] : node;
  KernelLoad load{.operations = 1, .parameter_bytes = kWordBytes};
  for (const uint32_t place : all) {
    load.add(*order_[place], domain);
  }
  measure_in_kernel(node);
  Node* tallest = fused_operands(node)[0];
  if (tallest != nullptr) {
    if (node.kernel_height > max_height_ || load.operations > kMostOperations) {
      make_result(*tallest, KERNTAP_CUT_LENGTH);
    } else if (!fits(load, domain.shape.size())) {
      make_result(*tallest, KERNTAP_CUT_PARAMETERS);
    } else if (load.waiting_inputs > 2 && load.waiting_bytes > room_bytes_ / 2) {
      make_result(*tallest, KERNTAP_CUT_MEMORY);
    }
    if (tallest->is_result) {
      return true;
    }
  }
  all.push_back(node.visit.number);
  members[node.visit.number] = std::move(all);
  return false;
}

/// Gives a kernel to each result that has none.
void Planner::place_results() {
  if (!all_fit_) {
    cut_what_is_too_large();
  }
  for (Node* node : order_) {
    if (node->is_result && !std::exchange(node->is_planned, true)) {
      results_.push_back(node);
      ends_.push_back(results_.size());
    }
  }
}

/// Adds what this pass has not yet seen of its tree, and says whether the kernel still fits.
bool Planner::takes(KernelLoad& load, Node& root) {
  if (all_fit_) {
    return true;
  }
  load.parameter_bytes += kWordBytes;
  const auto below = [](const Node& node) {
    return node.inputs().first(is_fused(node) ? node.arity : 0);
  };
  walk_.post_order(root, below, [&](const Node& node) { load.add(node, root); });
  return fits(load, root.shape.size());
}

/// Results of one shape share a kernel, for as long as they fit.
void Planner::place_roots() {
  if (roots_.size() > 1) {
    std::ranges::stable_sort(roots_, goes_before);
  }
  for (auto next = roots_.begin(); next != roots_.end();) {
    const size_t first = results_.size();
    const Shape& shape = (*next)->shape;
    KernelLoad load;
    walk_.begin_pass();
    for (; next != roots_.end() && (*next)->shape == shape; ++next) {
      if (!(*next)->is_result && !takes(load, **next)) {
        break;
      }
      results_.resize(results_.size() + ((*next)->is_result ? 0 : 1), *next);
    }
    const bool is_full = next != roots_.end() && (*next)->shape == shape;
    if (results_.size() > first) {
      for (Node* result : std::span(results_).subspan(first)) {
        result->is_result = result->is_planned = true;
      }
      const kerntap_cut why =
          load.operations > kMostOperations ? KERNTAP_CUT_LENGTH : KERNTAP_CUT_PARAMETERS;
      results_[first]->cut = is_full ? why : results_[first]->cut;
      ends_.push_back(results_.size());
    } else if (is_full) {
      // The roots before it have become so many inputs that it does not fit even alone.
      (*next)->is_result = true;
      order_.clear();
      walk_.begin_pass();
      walk_.post_order(**next, open_inputs, [this](Node& node) { order_.push_back(&node); });
      place_results();
    }
  }
}

}  // namespace kerntap::fusion
