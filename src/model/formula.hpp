// Time as a piecewise polynomial of three variables. Fitting and predicting both evaluate it here.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::model {

/// m, n and k, or the variables that stand for them.
using Sizes = std::array<double, 3>;
inline constexpr std::string_view kSizeLetters = "mnk";

/// The largest size, up to which doubles hold every whole number.
inline constexpr double kMaxSize = 0x1p53;

/// The power of each variable in a product.
using Powers = std::array<uint8_t, 3>;
inline constexpr uint8_t kMaxPower = 3;

/// "mnn" for m × n², and "1" for the empty product.
inline std::string letters_of(const Powers& powers) {
  std::string letters;
  for (size_t axis = 0; axis < powers.size(); ++axis) {
    letters.append(powers[axis], kSizeLetters[axis]);
  }
  return letters.empty() ? "1" : letters;
}

/// The powers of variables that were first rounded up to whole tiles.
class PowerTable {
 public:
  PowerTable(const Sizes& variables, const Sizes& tiles) {
    for (size_t axis = 0; axis < variables.size(); ++axis) {
      const double x = tiles[axis] > 1 ? std::ceil(variables[axis] / tiles[axis]) * tiles[axis]
                                       : variables[axis];
      table_[axis] = {1, x, x * x, x * x * x};
    }
  }

  [[nodiscard]] double product(const Powers& powers) const {
    return table_[0][powers[0]] * table_[1][powers[1]] * table_[2][powers[2]];
  }

 private:
  std::array<std::array<double, kMaxPower + 1>, 3> table_;
};

struct Term {
  Powers powers{};
  double seconds = 0;
};

struct Polynomial {
  std::vector<Term> terms;
  Sizes tiles = {1, 1, 1};

  [[nodiscard]] double at(const Sizes& variables) const {
    const PowerTable table(variables, tiles);
    double seconds = 0;
    for (const Term& term : terms) {
      seconds += term.seconds * table.product(term.powers);
    }
    return seconds;
  }
};

/// Where a piece applies.
struct Condition {
  enum class Kind : uint8_t {
    kProductBelow,    ///< The product of the variables in `of`.
    kFootprintBelow,  ///< mn + mk + nk, the elements that a matrix product touches.
    kMultipleOf,      ///< Each variable in `of`. The value is a power of two.
  };

  Kind kind = Kind::kProductBelow;
  Powers of{};
  double value = 0;

  /// The product or the footprint, which must be below the value.
  [[nodiscard]] double measure(const Sizes& x) const {
    if (kind == Kind::kFootprintBelow) {
      return (x[0] * x[1]) + (x[0] * x[2]) + (x[1] * x[2]);
    }
    return (of[0] != 0 ? x[0] : 1) * (of[1] != 0 ? x[1] : 1) * (of[2] != 0 ? x[2] : 1);
  }

  [[nodiscard]] bool holds(const Sizes& x) const {
    if (kind != Kind::kMultipleOf) {
      return measure(x) < value;
    }
    uint64_t bits = 0;
    for (size_t axis = 0; axis < x.size(); ++axis) {
      bits |= of[axis] != 0 ? static_cast<uint64_t>(std::min(x[axis], kMaxSize)) : 0;
    }
    return (bits & (static_cast<uint64_t>(value) - 1)) == 0;
  }
};

struct Piece {
  std::vector<Condition> conditions;
  Polynomial polynomial;
  double min_seconds = 0;  ///< A floor, because negative terms could give an impossible time.
};

struct Formula {
  /// The first one whose conditions all hold applies. The last has none.
  std::vector<Piece> pieces;
  /// One polynomial with no negative term, by which time grows outside the covered sizes.
  Polynomial trend;

  [[nodiscard]] double at(const Sizes& variables) const {
    const auto holds = [&variables](const Condition& one) { return one.holds(variables); };
    const Piece* piece = pieces.data();
    while (!std::ranges::all_of(piece->conditions, holds)) {
      ++piece;
    }
    const double seconds = piece->polynomial.at(variables);
    if (seconds >= piece->min_seconds) {
      return seconds;
    }
    // The corner where all sizes are small may be far quicker than the quickest sample.
    const double by_trend = trend.at(variables) / 2;
    return std::max(seconds,
                    by_trend > 0 ? std::min(piece->min_seconds, by_trend) : piece->min_seconds);
  }
};

}  // namespace kerntap::model
