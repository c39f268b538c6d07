#include "query/alignment.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace kerntap::tool {
namespace {

/// Two geometries for the same problem differ in their threads by at most this factor.
constexpr double kMostRounding = 1.25;

/// Pairs the items of two sides by one likeness after another.
template <typename Item>
struct Matching {
  std::array<std::vector<Item>, 2> unpaired;
  std::vector<Paired<Item>> pairs;

  /// Where both sides have equally many items with some key, those pair up in their order.
  /// `key_of` takes the side and the item.
  template <typename KeyOf>
  void pair_by(KeyOf key_of) {
    std::map<std::invoke_result_t<KeyOf, size_t, Item>, std::array<std::vector<size_t>, 2>> groups;
    for (size_t side = 0; side < unpaired.size(); ++side) {
      for (size_t index = 0; const Item& item : unpaired.at(side)) {
        groups[key_of(side, item)].at(side).push_back(index++);
      }
    }
    std::array is_paired = {std::vector<bool>(unpaired[0].size()),
                            std::vector<bool>(unpaired[1].size())};
    for (const auto& [key, group] : groups) {
      const auto& [before, after] = group;
      for (size_t index = 0; before.size() == after.size() && index < before.size(); ++index) {
        pairs.push_back({unpaired[0][before[index]], unpaired[1][after[index]]});
        is_paired[0][before[index]] = true;
        is_paired[1][after[index]] = true;
      }
    }
    for (size_t side = 0; side < unpaired.size(); ++side) {
      for (size_t index = 0; const Item& item : std::exchange(unpaired.at(side), {})) {
        if (!is_paired.at(side)[index++]) {
          unpaired.at(side).push_back(item);
        }
      }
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

std::vector<Shape> shapes_of(const KernelOutline& kernel) {
  std::vector<Shape> all;
  all.reserve(kernel.shapes.size());
  for (const ShapeOutline& outline : kernel.shapes) {
    all.push_back(*outline.shape);
  }
  return all;
}

class Aligner {
 public:
  Aligner(std::span<const KernelOutline> before, std::span<const KernelOutline> after)
      : sides_{before, after} {}

  [[nodiscard]] std::vector<KernelPair> align() const {
    std::vector<KernelPair> pairs;
    for (const Paired<size_t>& kernels : match_kernels()) {
      pairs.push_back({kernels, match_shapes(kernels)});
    }
    match_products(pairs);
    std::erase_if(pairs, [this](const KernelPair& pair) {
      return pair.shapes.empty() && has_all_shapes(pair.kernels);
    });
    return pairs;
  }

 private:
  [[nodiscard]] const ShapeOutline& outline(size_t side, const ShapePlace& place) const {
    return sides_.at(side)[place.kernel].shapes[place.shape];
  }

  [[nodiscard]] bool has_all_shapes(const Paired<size_t>& kernels) const {
    const auto& [before, after] = kernels;
    return (!before || sides_[0][*before].has_all_shapes) &&
           (!after || sides_[1][*after].has_all_shapes);
  }

  /// Kernels pair with those of their name. An edit changes a kernel's code, and may change its
  /// parameters and so its symbol, so those only decide between several of one name.
  [[nodiscard]] std::vector<Paired<size_t>> match_kernels() const {
    using Text = std::string_view;
    Matching<size_t> matching;
    for (size_t side = 0; side < sides_.size(); ++side) {
      for (size_t index = 0; index < sides_.at(side).size(); ++index) {
        matching.unpaired.at(side).push_back(index);
      }
    }
    const auto pair_by = [&](auto key_of) {
      matching.pair_by([&](size_t side, size_t index) { return key_of(sides_.at(side)[index]); });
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

  [[nodiscard]] std::vector<Paired<ShapePlace>> match_shapes(const Paired<size_t>& kernels) const {
    Matching<ShapePlace> matching;
    for (size_t side = 0; side < kernels.size(); ++side) {
      const std::optional<size_t> kernel = kernels.at(side);
      for (size_t index = 0; kernel && index < sides_.at(side)[*kernel].shapes.size(); ++index) {
        matching.unpaired.at(side).push_back({*kernel, index});
      }
    }
    matching.pair_by([this](size_t side, ShapePlace place) { return *outline(side, place).shape; });
    if (has_all_shapes(kernels)) {
      match_geometries(matching);
    }
    return matching.finish();
  }

  /// The geometries that are left pair up in the order of their threads, if all of the kernel's
  /// geometries are new or if these have kept their threads.
  void match_geometries(Matching<ShapePlace>& matching) const {
    std::array<std::vector<ShapePlace>, 2> grids;
    std::array<std::vector<ShapePlace>, 2> others;
    for (size_t side = 0; side < grids.size(); ++side) {
      for (const ShapePlace& place : matching.unpaired.at(side)) {
        (outline(side, place).shape->grid.empty() ? others : grids).at(side).push_back(place);
      }
      std::ranges::stable_sort(grids.at(side), {},
                               [&](ShapePlace place) { return outline(side, place).threads; });
    }
    const auto is_same_problem = [this](ShapePlace before, ShapePlace after) {
      const auto [fewer, more] = std::minmax(outline(0, before).threads, outline(1, after).threads);
      return more <= kMostRounding * fewer;
    };
    if (grids[0].size() == grids[1].size() &&
        (matching.pairs.empty() || std::ranges::equal(grids[0], grids[1], is_same_problem))) {
      for (size_t index = 0; index < grids[0].size(); ++index) {
        matching.pairs.push_back({grids[0][index], grids[1][index]});
      }
      matching.unpaired = std::move(others);
    }
  }

  /// Pairs the matrix products that are still alone by their sizes, whatever their types and
  /// routine.
  void match_products(std::vector<KernelPair>& kernels) const {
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
        if (!pair.at(1 - side) && outline(side, place).is_product &&
            has_all_shapes(kernel.kernels)) {
          matching.unpaired.at(side).push_back(
              {&pair, &sides_.at(side)[place.kernel].call, outline(side, place).shape});
        }
      }
    }
    // A library with rows first computes the transposed product, in which m and n change places.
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

  std::array<std::span<const KernelOutline>, 2> sides_;
};

}  // namespace

std::vector<KernelPair> align(std::span<const KernelOutline> before,
                              std::span<const KernelOutline> after) {
  return Aligner(before, after).align();
}

}  // namespace kerntap::tool
