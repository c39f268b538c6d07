#include "query/alignment.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace kerntap::tool {
namespace {

using Outlines = std::array<std::span<const KernelOutline>, 2>;

/// Two geometries for the same problem differ in their threads by at most this factor.
constexpr double kMostRounding = 1.25;

/// Pairs the items of two sides by one key after another.
template <typename Item>
struct Matching {
  std::array<std::vector<Item>, 2> unpaired;
  std::vector<Paired<Item>> pairs;

  /// Where both sides have equally many items with some key, those pair up in their order.
  /// `key_of` takes the side and the item.
  template <typename KeyOf>
  void pair_by(KeyOf key_of) {
    using Group = std::array<std::vector<Item>, 2>;
    std::map<std::invoke_result_t<KeyOf, size_t, Item>, Group> groups;
    std::vector<std::tuple<size_t, Item, const Group*>> items;
    for (size_t side = 0; side < unpaired.size(); ++side) {
      for (const Item& item : std::exchange(unpaired.at(side), {})) {
        Group& group = groups[key_of(side, item)];
        group.at(side).push_back(item);
        items.emplace_back(side, item, &group);
      }
    }
    for (const auto& [key, group] : groups) {
      pair_in_order(group);
    }
    for (const auto& [side, item, group] : items) {
      if (group->front().size() != group->back().size()) {
        unpaired.at(side).push_back(item);
      }
    }
  }

  /// It does nothing unless both sides have equally many.
  void pair_in_order(const std::array<std::vector<Item>, 2>& items) {
    const auto& [before, after] = items;
    for (size_t index = 0; before.size() == after.size() && index < before.size(); ++index) {
      pairs.push_back({before[index], after[index]});
    }
  }

  /// The pairs, and then each remaining item alone.
  std::vector<Paired<Item>> finish() {
    for (const Item& item : unpaired[0]) {
      pairs.push_back({item, std::nullopt});
    }
    for (const Item& item : unpaired[1]) {
      pairs.push_back({std::nullopt, item});
    }
    return std::move(pairs);
  }
};

const ShapeOutline& outline_at(const Outlines& sides, size_t side, ShapePlace place) {
  return sides.at(side)[place.kernel].shapes[place.shape];
}

std::vector<Shape> shapes_of(const KernelOutline& kernel) {
  std::vector<Shape> all;
  for (const ShapeOutline& outline : kernel.shapes) {
    all.push_back(*outline.shape);
  }
  return all;
}

/// Kernels pair with those of their name. An edit changes a kernel's code, and may change its
/// parameters and so its symbol, so those only decide between several of one name.
std::vector<Paired<size_t>> match_kernels(const Outlines& sides) {
  using Text = std::string_view;
  Matching<size_t> matching;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (size_t index = 0; index < sides.at(side).size(); ++index) {
      matching.unpaired.at(side).push_back(index);
    }
  }
  const auto pair_by = [&](auto key_of) {
    matching.pair_by([&](size_t side, size_t index) { return key_of(sides.at(side)[index]); });
  };
  const auto name = [](const KernelOutline& one) {
    return std::pair(one.call.backend, Text(one.call.kernel->name));
  };
  const auto symbol = [&name](const KernelOutline& one) {
    return std::pair(name(one), Text(one.call.kernel->symbol));
  };
  pair_by([&](const KernelOutline& one) {
    const read::Kernel& kernel = *one.call.kernel;
    return std::pair(symbol(one), kernel.variant.empty() ? Text(kernel.code) : kernel.variant);
  });
  pair_by([&](const KernelOutline& one) { return std::pair(symbol(one), shapes_of(one)); });
  pair_by(symbol);
  pair_by([&](const KernelOutline& one) { return std::pair(name(one), shapes_of(one)); });
  pair_by(name);
  pair_by([&](const KernelOutline& one) {
    const auto [backend, text] = name(one);
    const bool has_precision = one.is_blas_routine && !text.empty();
    return std::tuple(backend, has_precision, text.substr(has_precision ? 1 : 0), shapes_of(one));
  });
  return matching.finish();
}

/// The geometries that have no partner yet pair up in the order of their threads. They do so only
/// if none of the kernel's shapes stayed the same, or if each keeps about its number of threads.
void match_geometries(const Outlines& sides, Matching<ShapePlace>& matching) {
  std::array<std::vector<ShapePlace>, 2> grids;
  std::array<std::vector<ShapePlace>, 2> others;
  for (size_t side = 0; side < grids.size(); ++side) {
    const auto outline = [&](ShapePlace place) { return outline_at(sides, side, place); };
    for (const ShapePlace& place : matching.unpaired.at(side)) {
      (outline(place).shape->grid.empty() ? others : grids).at(side).push_back(place);
    }
    std::ranges::stable_sort(grids.at(side), {},
                             [&](ShapePlace place) { return outline(place).threads; });
  }
  const auto is_same_problem = [&sides](ShapePlace before, ShapePlace after) {
    const auto [fewer, more] =
        std::minmax(outline_at(sides, 0, before).threads, outline_at(sides, 1, after).threads);
    return more <= kMostRounding * fewer;
  };
  if (grids[0].size() == grids[1].size() &&
      (matching.pairs.empty() || std::ranges::equal(grids[0], grids[1], is_same_problem))) {
    matching.pair_in_order(grids);
    matching.unpaired = std::move(others);
  }
}

KernelPair match_shapes(const Outlines& sides, const Paired<size_t>& kernels) {
  bool has_all_shapes = true;
  Matching<ShapePlace> matching;
  for (size_t side = 0; side < kernels.size(); ++side) {
    if (const std::optional<size_t> kernel = kernels.at(side)) {
      has_all_shapes = has_all_shapes && sides.at(side)[*kernel].has_all_shapes;
      for (size_t index = 0; index < sides.at(side)[*kernel].shapes.size(); ++index) {
        matching.unpaired.at(side).push_back({*kernel, index});
      }
    }
  }
  matching.pair_by(
      [&sides](size_t side, ShapePlace place) { return *outline_at(sides, side, place).shape; });
  if (has_all_shapes) {
    match_geometries(sides, matching);
  }
  return {kernels, has_all_shapes, matching.finish()};
}

/// Pairs the matrix products that have no partner yet by their sizes, whatever their routine.
void match_products(const Outlines& sides, std::vector<KernelPair>& kernels) {
  struct LoneProduct {
    Paired<ShapePlace>* pair;
    const ByKernel* call;
    const Shape* shape;
  };
  Matching<LoneProduct> matching;
  for (KernelPair& kernel : kernels) {
    for (Paired<ShapePlace>& pair : kernel.shapes) {
      const size_t side = pair[0] ? 0 : 1;
      const ShapePlace place = pair.at(side).value_or(ShapePlace());
      if (!pair.at(1 - side) && outline_at(sides, side, place).is_product &&
          kernel.has_all_shapes) {
        matching.unpaired.at(side).push_back(
            {&pair, &sides.at(side)[place.kernel].call, outline_at(sides, side, place).shape});
      }
    }
  }
  // A row-major library computes the transposed product, in which m and n change places.
  const auto sizes = [](size_t /*side*/, LoneProduct one) {
    const Shape& shape = *one.shape;
    return std::tuple(one.call->backend, std::min(shape.m, shape.n), std::max(shape.m, shape.n),
                      shape.k, shape.batch.value_or(1));
  };
  const auto layout = [&sizes](size_t side, LoneProduct one) {
    return std::tuple(sizes(side, one), one.shape->m, one.shape->transposes);
  };
  matching.pair_by([&layout](size_t side, LoneProduct one) {
    return std::pair(layout(side, one), one.call->kernel->key());
  });
  matching.pair_by(layout);
  matching.pair_by(sizes);
  for (const auto& [removed, added] : matching.pairs) {
    if (removed && added) {
      added->pair->front().swap(removed->pair->front());
    }
  }
  for (KernelPair& kernel : kernels) {
    std::erase(kernel.shapes, Paired<ShapePlace>());
  }
}

}  // namespace

std::vector<KernelPair> align(std::span<const KernelOutline> before,
                              std::span<const KernelOutline> after) {
  const Outlines sides = {before, after};
  std::vector<KernelPair> pairs;
  for (const Paired<size_t>& kernels : match_kernels(sides)) {
    pairs.push_back(match_shapes(sides, kernels));
  }
  match_products(sides, pairs);
  std::erase_if(pairs,
                [](const KernelPair& pair) { return pair.shapes.empty() && pair.has_all_shapes; });
  return pairs;
}

}  // namespace kerntap::tool
