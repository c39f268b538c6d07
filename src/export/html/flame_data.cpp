// The call tree, which the page draws as a flame graph.
#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"

namespace kerntap::tool::html {

Value flame_data(const CallTree& tree) {
  if (tree.nodes.empty() || tree.nodes.front().total_ns <= tree.stackless_ns) {
    return {};
  }
  // The nodes with the most time go first. A parent has at least the time of its child, and the
  // sort is stable, so each node comes after its parent.
  std::vector<uint32_t> order(tree.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&tree](uint32_t index) { return tree.nodes[index].total_ns; });
  Allowance allowance(kFlameBytes);
  List labels;
  List nodes;
  std::unordered_map<uint32_t, size_t> label_places;
  std::vector<size_t> node_places(tree.nodes.size());
  Value cut_ns;
  for (const uint32_t index : order) {
    const CallTree::Node& node = tree.nodes[index];
    const CallTree::Label& label = tree.labels[node.label];
    const auto [entry, is_new] = label_places.try_emplace(node.label, labels.size());
    node_places[index] = nodes.size();
    if ((is_new && !allowance.add(labels, List{label.text, static_cast<unsigned>(label.kind)})) ||
        !allowance.add(
            nodes, List{node_places[node.parent], entry->second, node.total_ns, node.launches})) {
      cut_ns = node.total_ns;
      break;
    }
  }
  return Record{{"labels", std::move(labels)},
                {"nodes", std::move(nodes)},
                {"cut_ns", std::move(cut_ns)},
                {"remarks", list_of(call_tree_remarks(tree))}};
}

}  // namespace kerntap::tool::html
