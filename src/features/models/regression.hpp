// Fits the coefficients of one polynomial.
#pragma once

#include <span>
#include <vector>

#include "model/formula.hpp"

namespace kerntap::tool {

/// One distinct size, and its median time.
struct Point {
  model::Sizes variables;
  double seconds;
  size_t source = 0;  ///< An index that is only for the caller's use.
};
using Points = std::vector<Point>;

/// A polynomial whose coefficients are not known yet.
struct Form {
  std::vector<model::Powers> terms;
  bool allows_negative = false;
  model::Sizes tiles = {1, 1, 1};
};

/// Minimizes Huber's loss of log(time / prediction), so that neither large sizes nor a few wild
/// times decide. There must be points.
model::Piece fit_form(std::span<const Point> points, const Form& form);

/// The sum of the points' |log(time / prediction)|, each capped so that outliers count alike.
double loss_of(const model::Piece& piece, std::span<const Point> points);

/// Adds up the loss of each point under a fit that has not seen it. It needs at least two points.
double cross_validated_loss(std::span<const Point> points, const Form& form);

inline constexpr size_t kFolds = 5;

/// The points that are not in a fold, and those that are. Their order must be random.
std::pair<Points, Points> hold_out(std::span<const Point> points, size_t fold);

}  // namespace kerntap::tool
