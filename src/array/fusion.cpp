// Implements the public functions that evaluate lazy arrays and explain their kernels.
#include "kerntap/array/fusion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "array/context.hpp"

namespace kerntap {
namespace {

using fusion::Context;
using fusion::Node;

/// Calls `visit` with the arrays of each device.
template <typename Visit>
void by_context(std::span<const Array> arrays, Visit visit) {
  if (arrays.size() == 1) {
    Node* only = &arrays[0].node();
    visit(only->context, std::span(&only, 1));
    return;
  }
  std::vector<Node*> nodes;
  for (const Array& array : arrays) {
    nodes.push_back(&array.node());
  }
  for (auto first = nodes.begin(); first != nodes.end();) {
    Context& context = (*first)->context;
    const auto past = std::stable_partition(
        first, nodes.end(), [&context](const Node* node) { return &node->context == &context; });
    visit(context, std::span(first, past));
    first = past;
  }
}

}  // namespace

Device current_device() {
  return Device(Context::current().device());
}

void set_device(const Device& device) {
  Context::set_current(Context::of(device.state()));
}

void eval(std::span<const Array> arrays) {
  by_context(arrays,
             [](Context& context, std::span<Node* const> roots) { context.evaluate(roots); });
}

void sync() {
  for (const Context* context = Context::newest(); context != nullptr; context = context->older()) {
    if (!context->device().is_inherited()) {
      Device(context->device()).queue().wait();
    }
  }
}

std::vector<PlannedKernel> plan(std::span<const Array> arrays) {
  std::vector<PlannedKernel> kernels;
  by_context(arrays, [&kernels](Context& context, std::span<Node* const> roots) {
    std::ranges::move(context.plan(roots), std::back_inserter(kernels));
  });
  return kernels;
}

std::string explain(std::span<const Array> arrays) {
  constexpr std::array kCuts = {"eval", "length", "parameters", "memory"};
  const std::vector<PlannedKernel> kernels = plan(arrays);
  std::string text = fmt::format("{} kernel{}\n", kernels.size(), kernels.size() == 1 ? "" : "s");
  for (size_t number = 1; const PlannedKernel& kernel : kernels) {
    text += fmt::format("{}. {} over {}: height {}, {:.0f} flops, {:.0f} bytes, cut: {}\n   {}\n",
                        number++, kernel.name, to_string(kernel.shape), kernel.height, kernel.flops,
                        kernel.bytes, kCuts.at(kernel.cut), kernel.expression);
  }
  return text;
}

}  // namespace kerntap
