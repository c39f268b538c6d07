// Chooses a formula's forms and pieces by cross-validation.
#pragma once

#include <vector>

#include "features/models/regression.hpp"
#include "model/formula.hpp"

namespace kerntap::tool {

/// What the search may try.
struct SearchSpace {
  model::Powers variables{};  ///< 1 for each of m, n and k that is a variable.
  std::vector<double> tiles;
};

/// The points must be in random order. Where there are very many, the first ones choose the forms
/// and all give the coefficients.
model::Formula search_formula(std::span<const Point> points, const SearchSpace& space);

/// Fits these terms with and without negative coefficients, and returns the better fit.
model::Piece fit_fixed_form(std::span<const Point> points, const std::vector<model::Powers>& terms);

}  // namespace kerntap::tool
