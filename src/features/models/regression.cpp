#include "features/models/regression.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "query/sums/quantile.hpp"

namespace kerntap::tool {
namespace {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Eigen::Index;

constexpr int kMaxSteps = 12;
constexpr double kHuberWidth = 2.0;  ///< So many median errors are about 1.35 standard deviations.
constexpr double kLeastWidth = 1e-3;
constexpr double kRidge = 1e-12;  ///< It keeps the equations solvable if terms are collinear.

/// The normal equations of a least-squares problem whose columns have length 1.
struct Equations {
  Matrix gram;
  Vector right;

  /// Solves them while the unknowns that are not free are held at 0.
  [[nodiscard]] Vector solve(const std::vector<bool>& is_free) const {
    Matrix left = gram;
    Vector side = right;
    for (Index index = 0; index < side.size(); ++index) {
      if (!is_free[static_cast<size_t>(index)]) {
        left.row(index).setZero();
        left.col(index).setZero();
        side[index] = 0;
      }
      left(index, index) = 1 + kRidge;
    }
    return left.ldlt().solve(side);
  }

  /// Goes from `x` towards the solution, and holds each unknown that reaches 0 on the way.
  void descend(Vector& x, std::vector<bool>& is_free) const {
    while (true) {
      const Vector goal = solve(is_free);
      double step = 1;
      Index blocking = -1;
      for (Index index = 0; index < x.size(); ++index) {
        if (goal[index] < 0 && x[index] <= step * (x[index] - goal[index])) {
          step = x[index] / (x[index] - goal[index]);
          blocking = index;
        }
      }
      x = (x + step * (goal - x)).cwiseMax(0);
      if (blocking < 0 || !is_free[static_cast<size_t>(blocking)]) {
        return;
      }
      x[blocking] = 0;
      is_free[static_cast<size_t>(blocking)] = false;
    }
  }

  /// Lawson and Hanson's active-set method, from a start with nothing negative.
  [[nodiscard]] Vector solve_not_negative(Vector x) const {
    std::vector<bool> is_free;
    for (const double value : x) {
      is_free.push_back(value > 0);
    }
    descend(x, is_free);
    for (Index round = 0; round < 3 * x.size(); ++round) {
      Index steepest = 0;
      if (Vector(right - gram.lazyProduct(x)).maxCoeff(&steepest) < 1e-8 * right.norm() ||
          is_free[static_cast<size_t>(steepest)]) {
        break;
      }
      is_free[static_cast<size_t>(steepest)] = true;
      descend(x, is_free);
    }
    return x;
  }
};

Vector least_squares(Matrix rows, const Vector& targets, const Vector& start,
                     bool allows_negative) {
  Vector lengths(rows.cols());
  Equations equations{Matrix(rows.cols(), rows.cols()), Vector(rows.cols())};
  for (Index column = 0; column < rows.cols(); ++column) {
    lengths[column] = std::max(rows.col(column).norm(), 1e-100);
    rows.col(column) /= lengths[column];
    equations.right[column] = rows.col(column).dot(targets);
    for (Index other = 0; other <= column; ++other) {
      equations.gram.row(column)[other] = equations.gram.col(column)[other] =
          rows.col(column).dot(rows.col(other));
    }
  }
  const Vector scaled = allows_negative
                            ? equations.solve(std::vector(static_cast<size_t>(rows.cols()), true))
                            : equations.solve_not_negative(start.cwiseProduct(lengths));
  return scaled.cwiseQuotient(lengths);
}

/// One Gauss-Newton step. With no prediction yet, it is least squares on the relative error.
Vector improved(const Matrix& terms, const Vector& times, const Vector& coefficients,
                bool allows_negative) {
  Vector predicted = terms.lazyProduct(coefficients);
  Vector errors(times.size());
  std::vector<double> sizes;
  for (Index row = 0; row < times.size(); ++row) {
    predicted[row] = predicted[row] > 0 ? predicted[row] : times[row];
    errors[row] = std::log(times[row] / predicted[row]);
    sizes.push_back(std::abs(errors[row]));
  }
  const double width = std::max(kHuberWidth * median(std::move(sizes)), kLeastWidth);
  Vector scales(times.size());
  Vector targets(times.size());
  for (Index row = 0; row < times.size(); ++row) {
    const double weight = std::sqrt(width / std::max(std::abs(errors[row]), width));
    scales[row] = weight / predicted[row];
    targets[row] = weight * (1 + std::max(errors[row], -0.9));
  }
  return least_squares(scales.asDiagonal() * terms, targets, coefficients, allows_negative);
}

}  // namespace

model::Piece fit_form(std::span<const Point> points, const Form& form) {
  Matrix terms(std::ssize(points), std::ssize(form.terms));
  Vector times(terms.rows());
  for (Index row = 0; row < terms.rows(); ++row) {
    const Point& point = points[static_cast<size_t>(row)];
    const model::PowerTable table(point.variables, form.tiles);
    times[row] = point.seconds;
    for (Index column = 0; column < terms.cols(); ++column) {
      terms(row, column) = table.product(form.terms[static_cast<size_t>(column)]);
    }
  }
  Vector coefficients = Vector::Zero(terms.cols());
  for (int step = 0; step < kMaxSteps; ++step) {
    const Vector change = improved(terms, times, coefficients, form.allows_negative) - coefficients;
    coefficients += change;
    const Vector moved = terms.lazyProduct(change);
    if (moved.cwiseQuotient(times).cwiseAbs().cwiseMin(1).mean() < 1e-3 && step > 0) {
      break;
    }
  }
  model::Piece piece{.polynomial = {.tiles = form.tiles}, .min_seconds = times.minCoeff() / 2};
  for (size_t term = 0; term < form.terms.size(); ++term) {
    const double seconds = coefficients[static_cast<Index>(term)];
    if (std::isfinite(seconds) && (form.allows_negative ? seconds != 0 : seconds > 0)) {
      piece.polynomial.terms.push_back({form.terms[term], seconds});
    }
  }
  return piece;
}

double loss_of(const model::Piece& piece, std::span<const Point> points) {
  double loss = 0;
  for (const Point& point : points) {
    const double predicted = std::max(piece.min_seconds, piece.polynomial.at(point.variables));
    loss += std::min(1.0, std::abs(std::log(point.seconds / predicted)));
  }
  return loss;
}

double cross_validated_loss(std::span<const Point> points, const Form& form) {
  double loss = 0;
  for (size_t fold = 0; fold < kFolds; ++fold) {
    const auto [seen, unseen] = hold_out(points, fold);
    loss += loss_of(fit_form(seen, form), unseen);
  }
  return loss;
}

std::pair<Points, Points> hold_out(std::span<const Point> points, size_t fold) {
  std::pair<Points, Points> parts;
  for (size_t index = 0; index < points.size(); ++index) {
    (index % kFolds == fold ? parts.second : parts.first).push_back(points[index]);
  }
  return parts;
}

}  // namespace kerntap::tool
