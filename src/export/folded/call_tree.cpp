#include "export/folded/call_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "output/text.hpp"
#include "output/units.hpp"
#include "query/sums/tally.hpp"
#include "read/process.hpp"
#include "read/support/hashing.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kLabelWidth = 120;

class CallTreeBuilder {
 public:
  using Kind = CallTree::Kind;

  CallTreeBuilder() { tree_.nodes.push_back({.label = label_of("all", Kind::kOther)}); }

  uint32_t child(uint32_t parent, std::string_view text, Kind kind) {
    return child_with_label(parent, label_of(elide(printable(text), kLabelWidth), kind));
  }

  uint32_t child(uint32_t parent, const read::Site& site) {
    const auto [entry, is_new] = site_labels_.try_emplace(&site);
    if (is_new) {
      // Without lines, the addresses within one function would only split its time.
      std::string text = elide(printable(site.function), kLabelWidth);
      if (text.empty() || site.line) {
        const std::string place = elide(printable(site.place), kLabelWidth);
        text = text.empty() ? place : text + " (" + place + ')';
      }
      entry->second = label_of(std::move(text), static_cast<Kind>(site.owner));
    }
    return child_with_label(parent, entry->second);
  }

  void add_time(uint32_t node, int64_t self_ns, uint64_t launches) {
    CallTree::Node& leaf = tree_.nodes[node];
    leaf.own_ns = leaf.total_ns = saturating_add(leaf.own_ns, self_ns);
    leaf.launches += launches;
  }

  CallTree finish() && {
    for (size_t index = tree_.nodes.size() - 1; index > 0; --index) {
      const CallTree::Node& node = tree_.nodes[index];
      CallTree::Node& parent = tree_.nodes[node.parent];
      parent.total_ns = saturating_add(parent.total_ns, node.total_ns);
      parent.launches += node.launches;
    }
    return std::move(tree_);
  }

 private:
  uint32_t label_of(std::string text, Kind kind) {
    const auto [entry, is_new] =
        labels_.try_emplace({std::move(text), kind}, static_cast<uint32_t>(labels_.size()));
    if (is_new) {
      tree_.labels.push_back(entry->first);
    }
    return entry->second;
  }

  uint32_t child_with_label(uint32_t parent, uint32_t label) {
    const auto [entry, is_new] = children_.try_emplace((uint64_t{parent} << 32) | label,
                                                       static_cast<uint32_t>(tree_.nodes.size()));
    if (is_new) {
      tree_.nodes.push_back({.parent = parent, .label = label});
    }
    return entry->second;
  }

  CallTree tree_;
  std::map<CallTree::Label, uint32_t> labels_;
  std::unordered_map<const read::Site*, uint32_t> site_labels_;
  std::unordered_map<uint64_t, uint32_t> children_;  ///< By the parent and the label.
};

}  // namespace

size_t CallTreeCollector::Path::hash() const {
  return read::mix_all(0, stack, op, inner_op, kernel);
}

void PathSums::add(const PathSums& other) {
  self_ns = saturating_add(self_ns, other.self_ns);
  launches += other.launches;
}

void CallTreeCollector::add(const read::Launch& launch) {
  if (most_paths_ == 0) {
    return;
  }
  const std::optional<int64_t> self_ns = launch.self_ns();
  if (!self_ns) {
    ++untimed_launches_;
    return;
  }
  const Path path{launch.process, read::stack_of(launch), launch.text(KERNTAP_FACT_OPERATOR),
                  launch.text(KERNTAP_FACT_INNER_OPERATOR), launch.definition};
  const PathSums one{std::max<int64_t>(*self_ns, 0), 1};
  paths_[path].add(one);
  if (path.stack == nullptr) {
    stackless_.add(one);
  }
}

void CallTreeCollector::merge(CallTreeCollector&& later) {
  paths_.merge(std::move(later.paths_));
  untimed_launches_ += later.untimed_launches_;
  stackless_.add(later.stackless_);
}

CallTree CallTreeCollector::finish(KernelNames& names) const {
  using enum CallTree::Kind;
  CallTreeBuilder builder;
  for (const auto& row : paths_.rows()) {
    const Path& path = row.key;
    uint32_t node = 0;
    if (path.stack != nullptr) {
      std::vector<read::Call> calls =
          path.process->call_sites().calls_in(*path.stack, path.process->catalog(), path.kernel);
      std::ranges::reverse(calls);
      for (const read::Call& call : calls) {
        node = builder.child(node, *call.site);
      }
    }
    node = node != 0 ? node : builder.child(node, "[no stack]", kOther);
    if (path.op != nullptr) {
      node = builder.child(node, *path.op, kOperator);
    }
    if (path.inner_op != nullptr && (path.op == nullptr || *path.inner_op != *path.op)) {
      node = builder.child(node, *path.inner_op, kOperator);
    }
    const bool is_transfer =
        path.kernel->kind == KERNTAP_KIND_COPY || path.kernel->kind == KERNTAP_KIND_FILL;
    node =
        builder.child(node, names.of(*path.kernel, kLabelWidth), is_transfer ? kTransfer : kKernel);
    builder.add_time(node, row.sums.self_ns, row.sums.launches);
  }
  const std::optional<PathSums>& others = paths_.others();
  if (others) {
    builder.add_time(builder.child(0, "[other stacks]", kOther), others->self_ns, others->launches);
  }
  CallTree tree = std::move(builder).finish();
  tree.untimed_launches = untimed_launches_;
  tree.stackless_ns = stackless_.self_ns;
  tree.pooled_ns = others ? std::optional(others->self_ns) : std::nullopt;
  return tree;
}

std::vector<std::string> call_tree_remarks(const CallTree& tree) {
  const int64_t all_ns = tree.nodes.front().total_ns;
  const auto share_of = [all_ns](int64_t part_ns) {
    return percent_text(static_cast<double>(part_ns) / static_cast<double>(all_ns));
  };
  std::vector<std::string> remarks;
  if (tree.untimed_launches > 0) {
    remarks.push_back(
        fmt::format("{} left out", counted(tree.untimed_launches, "launch has no time, and is",
                                           "launches have no time, and are")));
  }
  if (tree.stackless_ns > 0) {
    remarks.push_back(fmt::format(
        "{} of the time is in launches with no stack; native code needs `kerntap run --stacks`",
        share_of(tree.stackless_ns)));
  }
  if (tree.pooled_ns > 0) {
    remarks.push_back(fmt::format(
        "there are too many stacks to keep, so the lightest are pooled; they have {} of the time",
        share_of(tree.pooled_ns.value_or(0))));
  }
  return remarks;
}

}  // namespace kerntap::tool
