// Writes folded stacks, which flame-graph tools read. A line is "outer;inner;kernel NANOSECONDS".
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <iterator>

#include "export/exports.hpp"
#include "export/folded/call_tree.hpp"
#include "query/scan.hpp"

namespace kerntap::tool {
namespace {

/// The format has no escapes, so this spells out what a tool would take for its syntax. A semicolon
/// ends a frame, a line that begins with # is a comment, and a last word that is a number is a
/// second count.
std::string folded_frame(const std::string& label) {
  std::string text = boost::replace_all_copy(label, ";", "\\x3b");
  if (text.starts_with('#')) {
    text.replace(0, 1, "\\x23");
  }
  if (const size_t last = text.find_last_not_of("0123456789.");
      last != std::string::npos && text[last] == ' ') {
    text.replace(last, 1, "\\x20");
  }
  return text.empty() ? "?" : text;
}

}  // namespace

std::vector<std::string> write_folded(const Selection& selection, const Sink& sink) {
  constexpr size_t kMostPaths = 131'072;
  constexpr size_t kBufferedBytes = size_t{256} << 10;
  CallTreeCollector collector(kMostPaths);
  scan(selection, "exporting", collector);
  KernelNames names(selection.trace(), Names::kDefault);
  const CallTree tree = collector.finish(names);

  std::vector<std::string> frames(tree.labels.size());
  std::ranges::transform(tree.labels, frames.begin(),
                         [](const CallTree::Label& label) { return folded_frame(label.text); });
  std::string out;
  std::vector<std::string_view> path;
  for (const CallTree::Node& leaf : tree.nodes) {
    if (leaf.own_ns == 0) {
      continue;
    }
    path.clear();
    for (const auto* node = &leaf; node != tree.nodes.data(); node = &tree.nodes[node->parent]) {
      path.emplace_back(frames[node->label]);
    }
    fmt::format_to(std::back_inserter(out), "{} {}\n", fmt::join(path.rbegin(), path.rend(), ";"),
                   leaf.own_ns);
    if (out.size() >= kBufferedBytes) {
      sink(out);
      out.clear();
    }
  }
  sink(out);
  return call_tree_remarks(tree);
}

}  // namespace kerntap::tool
