#include "query/ranges.hpp"

namespace kerntap::tool {

void RangeTally::add(const read::RangeSpan& span) {
  RangeSummary& summary = node_of(span.path).summary;
  ++summary.calls;
  add_time(summary.wall_ns, span.duration_ns);
  summary.costs.add_owned(span.claim, span.duration_ns);
}

void RangeTally::take_in(const RangeTally& other) {
  for (const Node& node : other.nodes_) {
    RangeSummary& summary = node_of(node.summary.path).summary;
    summary.add(node.summary);
    summary.calls += node.summary.calls;
    add_time(summary.wall_ns, node.summary.wall_ns);
  }
}

RangeTally::Node& RangeTally::node_of(const std::shared_ptr<const read::RangePath>& path) {
  if (path != last_path_) {
    last_node_ = find(path);
    last_path_ = path;
  }
  return nodes_[last_node_];
}

// NOLINTNEXTLINE(misc-no-recursion): a path's depth is bounded.
size_t RangeTally::find(const std::shared_ptr<const read::RangePath>& path) {
  if (!path) {
    return 0;
  }
  const size_t outer = find(path->outer);
  const size_t index = nodes_[outer].by_name.try_emplace(path->name, nodes_.size()).first->second;
  if (index == nodes_.size()) {
    nodes_[outer].inner.push_back(index);
    nodes_.push_back({.outer = outer});
    nodes_.back().summary.path = path;
  }
  return index;
}

std::vector<RangeSummary> RangeTally::finish() {
  for (size_t index = nodes_.size() - 1; index > 0; --index) {
    if (const size_t outer = nodes_[index].outer; outer != 0) {
      nodes_[outer].summary.add(nodes_[index].summary);
    }
  }
  std::vector<RangeSummary> rows;
  std::vector<size_t> to_visit(nodes_.front().inner.rbegin(), nodes_.front().inner.rend());
  while (!to_visit.empty()) {
    const Node& node = nodes_[to_visit.back()];
    to_visit.pop_back();
    rows.push_back(node.summary);
    to_visit.insert(to_visit.end(), node.inner.rbegin(), node.inner.rend());
  }
  if (nodes_.front().summary.launches > 0) {
    rows.push_back(nodes_.front().summary);
  }
  return rows;
}

}  // namespace kerntap::tool
