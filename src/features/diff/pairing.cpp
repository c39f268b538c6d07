#include "features/diff/pairing.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace kerntap::tool {
namespace {

constexpr double kMostRounding = 1.25;  ///< Between the threads of two geometries for one problem.

/// Pairs the items of two sides by one likeness after another, from the surest to the loosest.
template <typename Item>
struct Matching {
  std::array<std::vector<Item*>, 2> unpaired;
  std::vector<std::array<Item*, 2>> pairs;

  /// Where both sides have equally many items with some key, those pair up in their order.
  template <typename KeyOf>
  void pair_by(KeyOf key_of) {
    std::map<std::invoke_result_t<KeyOf, const Item&>, std::array<std::vector<Item**>, 2>> groups;
    for (size_t side = 0; side < unpaired.size(); ++side) {
      for (Item*& item : unpaired.at(side)) {
        groups[key_of(*item)].at(side).push_back(&item);
      }
    }
    for (const auto& [key, group] : groups) {
      for (size_t index = 0; group[0].size() == group[1].size() && index < group[0].size();
           ++index) {
        pairs.push_back(
            {std::exchange(*group[0][index], nullptr), std::exchange(*group[1][index], nullptr)});
      }
    }
    std::erase(unpaired[0], nullptr);
    std::erase(unpaired[1], nullptr);
  }

  /// The pairs, and then each remaining item alone.
  std::vector<std::array<Item*, 2>> finish() {
    for (Item* item : unpaired[0]) {
      pairs.push_back({item, nullptr});
    }
    for (Item* item : unpaired[1]) {
      pairs.push_back({nullptr, item});
    }
    return std::move(pairs);
  }
};

/// All shapes of one kernel in one trace.
struct KernelShapes {
  std::vector<RunsEntry*> entries;
  size_t order = SIZE_MAX;

  [[nodiscard]] const read::Kernel& kernel() const { return *entries.front()->second.definition; }

  [[nodiscard]] std::pair<kerntap_backend, std::string_view> name() const {
    return {entries.front()->first.backend, kernel().name};
  }

  [[nodiscard]] std::vector<Shape> shapes() const {
    std::vector<Shape> all;
    for (const RunsEntry* entry : entries) {
      all.push_back(entry->first.shape);
    }
    return all;
  }
};

/// In the order of their first launches.
std::vector<KernelShapes> kernels_of(TraceRuns& side) {
  std::vector<KernelShapes> kernels;
  const KernelRuns::Key* last = nullptr;
  for (RunsEntry& entry : side.kernels) {
    if (last == nullptr || last->backend != entry.first.backend ||
        last->kernel != entry.first.kernel) {
      kernels.emplace_back();
    }
    last = &entry.first;
    kernels.back().entries.push_back(&entry);
    kernels.back().order = std::min(kernels.back().order, entry.second.order);
  }
  std::ranges::sort(kernels, {}, &KernelShapes::order);
  return kernels;
}

/// Kernels pair with those of their name. An edit changes a kernel's code, and may change its
/// parameters and so its symbol, so those only decide between several of one name.
std::vector<std::array<KernelShapes*, 2>> match_kernels(
    std::array<std::vector<KernelShapes>, 2>& sides) {
  Matching<KernelShapes> matching;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (KernelShapes& kernel : sides.at(side)) {
      matching.unpaired.at(side).push_back(&kernel);
    }
  }
  using Text = std::string_view;
  matching.pair_by([](const KernelShapes& one) {
    const read::Kernel& kernel = one.kernel();
    return std::tuple(one.name(), Text(kernel.symbol),
                      kernel.variant.empty() ? Text(kernel.code) : kernel.variant);
  });
  matching.pair_by([](const KernelShapes& one) {
    return std::tuple(one.name(), Text(one.kernel().symbol), one.shapes());
  });
  matching.pair_by(
      [](const KernelShapes& one) { return std::pair(one.name(), Text(one.kernel().symbol)); });
  matching.pair_by([](const KernelShapes& one) { return std::pair(one.name(), one.shapes()); });
  matching.pair_by([](const KernelShapes& one) { return one.name(); });
  // The first letter of a BLAS or LAPACK routine gives its precision.
  matching.pair_by([](const KernelShapes& one) {
    const auto [backend, name] = one.name();
    const bool is_routine = backend == KERNTAP_BACKEND_CPU &&
                            !one.entries.front()->second.traits.libraries.empty() && !name.empty();
    return std::tuple(backend, is_routine, name.substr(is_routine ? 1 : 0), one.shapes());
  });
  return matching.finish();
}

double threads_of(const RunsEntry* entry) {
  return entry->second.traits.geometries.begin()->threads().value_or(0);
}

bool is_same_problem(const RunsEntry* before, const RunsEntry* after) {
  return threads_of(before) <= kMostRounding * threads_of(after) &&
         threads_of(after) <= kMostRounding * threads_of(before);
}

/// Equal shapes pair up. The geometries that are left then pair up in the order of their threads,
/// if all were set up anew or if these have kept their threads.
std::vector<ShapePair> match_shapes(const std::array<KernelShapes*, 2>& kernels) {
  Matching<RunsEntry> matching;
  for (size_t side = 0; side < kernels.size(); ++side) {
    if (kernels.at(side) != nullptr) {
      matching.unpaired.at(side) = kernels.at(side)->entries;
    }
  }
  matching.pair_by([](const RunsEntry& entry) { return entry.first.shape; });
  const auto has_grid = [](const RunsEntry* entry) { return !entry->first.shape.grid.empty(); };
  std::array<std::vector<RunsEntry*>, 2> grids;
  for (size_t side = 0; side < grids.size(); ++side) {
    std::ranges::copy_if(matching.unpaired.at(side), std::back_inserter(grids.at(side)), has_grid);
    std::ranges::stable_sort(grids.at(side), {}, threads_of);
  }
  if (grids[0].size() == grids[1].size() &&
      (matching.pairs.empty() || std::ranges::equal(grids[0], grids[1], is_same_problem))) {
    for (size_t index = 0; index < grids[0].size(); ++index) {
      matching.pairs.push_back({grids[0][index], grids[1][index]});
    }
    std::erase_if(matching.unpaired[0], has_grid);
    std::erase_if(matching.unpaired[1], has_grid);
  }
  return matching.finish();
}

/// Pairs the matrix products that are still alone by their sizes, whatever their types and routine.
void match_products(std::vector<std::vector<ShapePair>>& kernels) {
  Matching<ShapePair> matching;
  for (std::vector<ShapePair>& pairs : kernels) {
    for (ShapePair& pair : pairs) {
      const size_t side = pair[0] != nullptr ? 0 : 1;
      if (pair.at(1 - side) == nullptr && pair.at(side)->second.is_product) {
        matching.unpaired.at(side).push_back(&pair);
      }
    }
  }
  const auto entry = [](const ShapePair& pair) -> const RunsEntry& {
    return *pair[pair[0] != nullptr ? 0 : 1];
  };
  // A library with rows first computes the transposed product, in which m and n change places.
  const auto sizes = [&entry](const ShapePair& pair) {
    const auto& [backend, kernel, shape] = entry(pair).first;
    return std::tuple(backend, std::min(shape.m, shape.n), std::max(shape.m, shape.n), shape.k,
                      shape.batch.value_or(1));
  };
  const auto layout = [&](const ShapePair& pair) {
    return std::tuple(sizes(pair), entry(pair).first.shape.m, entry(pair).first.shape.transposes);
  };
  matching.pair_by(
      [&](const ShapePair& pair) { return std::pair(layout(pair), entry(pair).first.kernel); });
  matching.pair_by(layout);
  matching.pair_by(sizes);
  for (const auto& [removed, added] : matching.pairs) {
    added->front() = std::exchange(removed->front(), nullptr);
  }
  for (std::vector<ShapePair>& pairs : kernels) {
    std::erase(pairs, ShapePair());
  }
  std::erase_if(kernels, [](const std::vector<ShapePair>& pairs) { return pairs.empty(); });
}

}  // namespace

std::vector<std::vector<ShapePair>> pair_kernels(std::array<TraceRuns, 2>& sides) {
  std::array<std::vector<KernelShapes>, 2> kernels = {kernels_of(sides[0]), kernels_of(sides[1])};
  std::vector<std::vector<ShapePair>> pairs;
  for (const auto& match : match_kernels(kernels)) {
    pairs.push_back(match_shapes(match));
  }
  match_products(pairs);
  return pairs;
}

}  // namespace kerntap::tool
