#include "features/models/formula_search.hpp"

#include <algorithm>
#include <limits>
#include <optional>

namespace kerntap::tool {
namespace {

using model::Condition;
using model::Powers;
using Terms = std::vector<Powers>;

// A more complex form, or a split, is chosen only if it brings the loss down to this share.
constexpr double kFormGain = 0.95;
constexpr double kSplitGain = 0.9;
/// It must also lower the loss by this much for each point.
constexpr double kLeastGain = 0.001;
constexpr size_t kMaxPointsInSearch = 1000;
constexpr size_t kMaxDepth = 3;
constexpr size_t kLeastPiecePoints = 6;

size_t degree(const Powers& powers) {
  return size_t{powers[0]} + powers[1] + powers[2];
}

/// All products with at most these powers, and at most this degree.
Terms terms_up_to(const Powers& most, size_t max_degree = model::kMaxPower) {
  Terms terms;
  for (uint8_t m = 0; m <= most[0]; ++m) {
    for (uint8_t n = 0; n <= most[1]; ++n) {
      for (uint8_t k = 0; k <= most[2]; ++k) {
        if (degree({m, n, k}) <= max_degree) {
          terms.push_back({m, n, k});
        }
      }
    }
  }
  return terms;
}

Powers cubed(Powers powers) {
  std::ranges::replace(powers, uint8_t{1}, model::kMaxPower);
  return powers;
}

/// Lists the forms to try, with the simplest first. Each product of the variables gives two forms:
/// the product plus a constant, and the product plus all its factors. For example, mnk gives the
/// form of gemm, mn² that of trsm, and n³ that of a factorization.
std::vector<Terms> candidates_for(const Powers& variables) {
  std::vector<Terms> all = {terms_up_to(cubed(variables), 1), terms_up_to(cubed(variables))};
  for (const Powers& leading : terms_up_to(cubed(variables))) {
    if (std::ranges::count(leading, 0) == std::ranges::count(variables, 0)) {
      all.push_back({Powers{}, leading});
      all.push_back(terms_up_to(leading));
    }
  }
  std::ranges::sort(all, {}, [](const Terms& terms) { return std::pair(terms.size(), terms); });
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

bool is_gain(double loss, double before, double gain, size_t points) {
  return loss < before * gain && before - loss > kLeastGain * static_cast<double>(points);
}

/// The points that one piece of a formula covers, and the best form that was found for them.
struct Region {
  Points points;
  std::vector<Condition> conditions;
  size_t depth = 0;
  Form form;
  double loss = std::numeric_limits<double>::infinity();

  /// Takes the other form if its loss is below `gain` times the loss so far.
  void consider(const Form& other, double gain = kFormGain) {
    if (const double own = cross_validated_loss(points, other);
        is_gain(own, loss, gain, points.size())) {
      form = other;
      loss = own;
    }
  }

  /// Whether there are enough points to fit so many terms.
  [[nodiscard]] bool affords(size_t terms) const {
    return terms <= 2 || 2 * terms <= points.size();
  }

  void choose_terms(const SearchSpace& space) {
    for (const Terms& terms : candidates_for(space.variables)) {
      if (affords(terms.size())) {
        // A form with as many terms is no more complex, so any gain will do.
        consider({.terms = terms}, terms.size() == form.terms.size() ? 1 : kFormGain);
      }
    }
    try_negative_terms();
  }

  void try_negative_terms() {
    if (affords(2 * form.terms.size())) {
      consider({.terms = form.terms, .allows_negative = true}, kSplitGain);
    }
  }

  void choose_tiles(const SearchSpace& space) {
    for (size_t axis = 0; axis < form.tiles.size() && affords(2 * form.terms.size()); ++axis) {
      Form best = form;
      double least = std::numeric_limits<double>::infinity();
      for (size_t index = 0; space.variables.at(axis) != 0 && index < space.tiles.size(); ++index) {
        Form tiled = form;
        tiled.tiles.at(axis) = space.tiles[index];
        if (const double own = loss_of(fit_form(points, tiled), points); own < least) {
          best = tiled;
          least = own;
        }
      }
      if (least < loss) {
        consider(best);
      }
    }
  }

  [[nodiscard]] std::pair<Region, Region> split_by(const Condition& condition) const {
    std::pair<Region, Region> parts = {{.conditions = conditions, .depth = depth + 1},
                                       {.conditions = conditions, .depth = depth + 1}};
    parts.first.conditions.push_back(condition);
    for (const Point& point : points) {
      (condition.holds(point.variables) ? parts.first : parts.second).points.push_back(point);
    }
    return parts;
  }
};

Region whole_region(std::span<const Point> points) {
  const auto searched = points.first(std::min(points.size(), kMaxPointsInSearch));
  return {.points = {searched.begin(), searched.end()}};
}

/// Looks for the condition under which a region's own form fits its two parts best.
class SplitSearch {
 public:
  SplitSearch(const Region& region, const Powers& variables) : region_(region) {
    for (const Powers& of : terms_up_to(variables)) {
      if (degree(of) > 0) {
        try_thresholds({.kind = Condition::Kind::kProductBelow, .of = of});
        for (const double multiple : {2, 4, 8, 16, 64}) {
          try_split({.kind = Condition::Kind::kMultipleOf, .of = of, .value = multiple});
        }
      }
    }
    if (degree(variables) > 1) {
      try_thresholds({.kind = Condition::Kind::kFootprintBelow});
    }
    refine();
  }

  [[nodiscard]] const std::optional<Condition>& best() const { return best_; }

 private:
  static constexpr size_t kThresholds = 8;

  bool try_split(const Condition& condition) {
    const auto [inside, outside] = region_.split_by(condition);
    if (std::min(inside.points.size(), outside.points.size()) <
        std::max(kLeastPiecePoints, std::min<size_t>(2 * region_.form.terms.size(), 20))) {
      return false;
    }
    const double loss = loss_of(fit_form(inside.points, region_.form), inside.points) +
                        loss_of(fit_form(outside.points, region_.form), outside.points);
    const bool is_best = !best_ || loss < least_;
    if (is_best) {
      best_ = condition;
      least_ = loss;
    }
    return is_best;
  }

  [[nodiscard]] std::vector<double> measures_for(const Condition& condition) const {
    std::vector<double> measures;
    for (const Point& point : region_.points) {
      measures.push_back(condition.measure(point.variables));
    }
    std::ranges::sort(measures);
    measures.erase(std::ranges::unique(measures).begin(), measures.end());
    return measures;
  }

  bool try_rank(Condition condition, const std::vector<double>& measures, size_t rank) {
    if (rank == 0 || rank >= measures.size()) {
      return false;
    }
    condition.value = std::sqrt(std::max(measures[rank - 1], 0.25) * measures[rank]);
    return try_split(condition);
  }

  void try_thresholds(const Condition& condition) {
    const std::vector<double> measures = measures_for(condition);
    for (size_t part = 1; part < kThresholds; ++part) {
      try_rank(condition, measures, part * measures.size() / kThresholds);
    }
  }

  /// Moves the best threshold to the exact size, since a step such as the end of a cache is sharp.
  void refine() {
    if (!best_ || best_->kind == Condition::Kind::kMultipleOf) {
      return;
    }
    const Condition coarse = *best_;
    const std::vector<double> measures = measures_for(coarse);
    auto rank =
        static_cast<size_t>(std::ranges::lower_bound(measures, coarse.value) - measures.begin());
    for (size_t step = (measures.size() / kThresholds / 2) + 1; step > 0;) {
      if (try_rank(coarse, measures, rank + step)) {
        rank += step;
      } else if (step < rank && try_rank(coarse, measures, rank - step)) {
        rank -= step;
      } else {
        step /= 2;
      }
    }
  }

  const Region& region_;
  std::optional<Condition> best_;
  double least_ = 0;
};

std::optional<std::pair<Region, Region>> split(const Region& region, const SearchSpace& space) {
  const std::optional<Condition> condition =
      region.depth < kMaxDepth ? SplitSearch(region, space.variables).best() : std::nullopt;
  if (!condition) {
    return std::nullopt;
  }
  auto parts = region.split_by(*condition);
  for (Region* part : {&parts.first, &parts.second}) {
    part->choose_terms(space);
    part->choose_tiles(space);
  }
  // The split was chosen on these same points, so with few of them it looks better than it is.
  const double gain = kSplitGain - (2 / static_cast<double>(region.points.size()));
  return is_gain(parts.first.loss + parts.second.loss, region.loss, gain, region.points.size())
             ? std::optional(std::move(parts))
             : std::nullopt;
}

}  // namespace

model::Formula search_formula(std::span<const Point> points, const SearchSpace& space) {
  std::vector<Region> pending = {whole_region(points)};
  pending[0].choose_terms(space);
  model::Formula formula{.trend = fit_form(points, {.terms = pending[0].form.terms}).polynomial};
  pending[0].choose_tiles(space);

  // The pieces are listed depth first. A piece then need not state the conditions that it fails,
  // because an earlier piece has taken the points that meet them.
  Points left(points.begin(), points.end());
  while (!pending.empty()) {
    const Region region = std::move(pending.back());
    pending.pop_back();
    if (auto parts = split(region, space)) {
      pending.push_back(std::move(parts->second));
      pending.push_back(std::move(parts->first));
      continue;
    }
    const auto own = std::ranges::stable_partition(left, [&region](const Point& point) {
      return !std::ranges::all_of(region.conditions, [&point](const Condition& condition) {
        return condition.holds(point.variables);
      });
    });
    formula.pieces.push_back(fit_form(own, region.form));
    formula.pieces.back().conditions = region.conditions;
    left.erase(own.begin(), own.end());
  }
  return formula;
}

model::Piece fit_fixed_form(std::span<const Point> points, const std::vector<Powers>& terms) {
  Region region = whole_region(points);
  region.consider({.terms = terms});
  region.try_negative_terms();
  return fit_form(points, region.form);
}

}  // namespace kerntap::tool
