// The sizes that a model was fitted to, and how they become the variables of its formula.
#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "model/formula.hpp"

namespace kerntap::model {

/// What the samples covered of one size.
struct Axis {
  double min = 0;
  double max = 0;  ///< 0 for a size that the kernel does not have.
  /// The earlier size to which this one was proportional, as n is to m in a square matrix.
  std::optional<size_t> follows;
  double min_ratio = 1;
  double max_ratio = 1;

  [[nodiscard]] bool is_used() const { return max > 0; }
  [[nodiscard]] bool is_free() const { return !follows && min < max; }
};

/// The sizes that a model covers. Each free size is a variable of its formula.
struct Domain {
  std::array<Axis, 3> axes;

  /// A free size and those that follow it become one variable, which is their geometric mean. The
  /// variable of any other size is 1.
  [[nodiscard]] Sizes variables(const Sizes& sizes) const {
    Sizes variables = {1, 1, 1};
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis].is_free()) {
        variables[axis] = mean_with_followers(sizes, axis);
      }
    }
    return variables;
  }

  [[nodiscard]] Sizes clamped(Sizes sizes) const {
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      sizes[axis] = std::clamp(sizes[axis], axes[axis].min, axes[axis].max);
    }
    return sizes;
  }

  /// The factor by which the sizes that follow others miss their covered ratios. It is at least 1.
  [[nodiscard]] double disproportion(const Sizes& sizes) const {
    double factor = 1;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (const Axis& own = axes[axis]; own.follows) {
        const double ratio = std::max(sizes[axis], 1.0) / std::max(sizes[*own.follows], 1.0);
        factor *= std::max({1.0, own.min_ratio / ratio, ratio / own.max_ratio});
      }
    }
    return factor;
  }

  /// The factor by which the sizes that were constant in the samples have grown, all together.
  [[nodiscard]] double growth_of_constants(const Sizes& sizes) const {
    double growth = 1;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (const Axis& own = axes[axis]; own.is_used() && !own.follows && !own.is_free()) {
        growth *= std::max(sizes[axis], 1.0) / std::max(own.max, 1.0);
      }
    }
    return growth;
  }

 private:
  [[nodiscard]] double mean_with_followers(const Sizes& sizes, size_t leader) const {
    double product = sizes[leader];
    int count = 1;
    bool all_equal = true;
    for (size_t axis = leader + 1; axis < axes.size(); ++axis) {
      if (axes[axis].follows == leader) {
        product *= sizes[axis];
        all_equal = all_equal && sizes[axis] == sizes[leader];
        ++count;
      }
    }
    if (all_equal) {
      return sizes[leader];
    }
    return count == 2 ? std::sqrt(product) : std::cbrt(product);
  }
};

}  // namespace kerntap::model
