// One cost model: the kernel that it describes, its formula, and how well it did.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kerntap/model.hpp"
#include "model/domain.hpp"
#include "model/formula.hpp"

namespace kerntap::model {

/// The quantity from which a model predicts a kernel's time. For kSizes, that is m, n and k. Each
/// of the others is a single number, which the model keeps where it would keep m.
enum class Input : uint8_t { kSizes, kBytes, kThreads, kFlops };
inline constexpr std::array<std::string_view, 4> kInputNames = {"sizes", "bytes", "threads",
                                                                "flops"};

inline std::string_view name_of(Input input) {
  return kInputNames.at(static_cast<size_t>(input));
}

/// The launches that a model describes.
struct Subject {
  std::string kernel;
  std::string precision;  ///< Empty where unknown, as is the device.
  std::string device;
  uint64_t batch = 1;

  [[nodiscard]] bool fits(const ModelChoice& choice) const;

  /// For example, "f64 on NVIDIA H200, batch 8". It is empty if only the kernel is known.
  [[nodiscard]] std::string variant() const;

  auto operator<=>(const Subject&) const = default;
};

/// How well a model did at sizes that its fit had not seen.
struct HeldOut {
  double median_error = 0;  ///< Relative to each size's median time, as is the next.
  double p90_error = 0;
  double low_factor = 1;  ///< Single launches over the prediction: the 5th and 95th percentiles.
  double high_factor = 1;
};

/// One model of a file.
struct Entry {
  Subject subject;
  Input input = Input::kSizes;
  Domain domain;
  Formula formula;
  HeldOut held_out;
  uint64_t samples = 0;
  uint64_t distinct_sizes = 0;
  uint64_t outliers = 0;

  [[nodiscard]] Prediction predict(Sizes sizes) const;

  /// The letter of a size, or the name of the input that stands in its place.
  [[nodiscard]] std::string_view size_name(size_t axis) const {
    return input == Input::kSizes ? kSizeLetters.substr(axis, 1) : name_of(input);
  }

  /// The sizes that it covers, such as "m 32 to 2048, n = m, k = 64".
  [[nodiscard]] std::string coverage() const;
};

/// The text of a model file, which docs/models.md describes.
std::string file_text(std::span<const Entry> entries);

/// Throws ModelError, whose message leaves the file's name to the caller.
std::vector<Entry> parse_file(std::string_view text);

inline Prediction Entry::predict(Sizes sizes) const {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    sizes[axis] = domain.axes[axis].is_used() ? sizes[axis] : 0;
  }
  const Sizes nearest = domain.clamped(sizes);
  const Sizes variables = domain.variables(nearest);
  double seconds = formula.at(variables);
  const double disproportion = domain.disproportion(sizes);
  if (nearest == sizes && disproportion == 1) {
    return {seconds, seconds * held_out.low_factor, seconds * held_out.high_factor, true};
  }
  // No piece covers these sizes, so the time at the nearest covered ones grows by the trend.
  constexpr double kTiny = std::numeric_limits<double>::min();
  const double growth = std::max(kTiny, formula.trend.at(domain.variables(sizes))) /
                        std::max(kTiny, formula.trend.at(variables));
  seconds *= growth;
  const double doubt = std::sqrt(std::sqrt(std::max(growth, 1 / growth) * disproportion));
  // If a size never varied in the samples, the time is taken to grow with it. The interval also
  // covers the case that the time does not depend on it.
  const double unseen = domain.growth_of_constants(sizes);
  return {.seconds = seconds * unseen,
          .low = seconds * std::min(unseen, 1.0) * held_out.low_factor / doubt,
          .high = seconds * std::max(unseen, 1.0) * held_out.high_factor * doubt};
}

}  // namespace kerntap::model
