// Sorts samples by size, and finds which sizes they cover and whether that is enough for a model.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "features/models/regression.hpp"
#include "features/models/samples.hpp"
#include "model/domain.hpp"

namespace kerntap::tool {

/// Why samples give no model.
struct Shortfall {
  enum class Kind : uint8_t { kNoSamples, kTooAlike, kTooFew };

  Kind kind = Kind::kNoSamples;
  size_t needed_sizes = 0;
};

/// Samples by their distinct sizes. Nothing here depends on the order in which they came.
class SampleSizes {
 public:
  explicit SampleSizes(std::vector<Sample> samples);

  [[nodiscard]] size_t count() const { return starts_.size() - 1; }
  /// The samples of one size, the fastest first.
  [[nodiscard]] std::span<const Sample> at(size_t index) const {
    return std::span(samples_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

  [[nodiscard]] const model::Domain& domain() const { return domain_; }
  [[nodiscard]] std::optional<Shortfall> shortfall() const;

  /// One point for each of a bounded number of the sizes, whose `source` is its index here. The
  /// octaves take turns, so any prefix covers the whole domain even if the samples crowd together.
  [[nodiscard]] Points points() const;

 private:
  void find_domain();
  void find_leader(size_t axis);

  std::vector<Sample> samples_;
  std::vector<size_t> starts_;
  model::Domain domain_;
};

}  // namespace kerntap::tool
