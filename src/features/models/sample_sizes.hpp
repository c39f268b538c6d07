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

  [[nodiscard]] std::span<const Sample> all() const { return samples_; }
  /// How many distinct sizes there are.
  [[nodiscard]] size_t count() const { return starts_.size() - 1; }
  /// The samples of one size, the fastest first.
  [[nodiscard]] std::span<const Sample> at(size_t index) const {
    return std::span(samples_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

  [[nodiscard]] const model::Domain& domain() const { return domain_; }
  [[nodiscard]] std::optional<Shortfall> shortfall() const;

  /// One point for each size, up to a limit. Its `source` is the size's index here. The octaves of
  /// sizes take turns, so the first points cover the whole domain even if most samples are alike.
  [[nodiscard]] Points points() const;

 private:
  void find_leader(size_t axis);

  std::vector<Sample> samples_;
  std::vector<size_t> starts_;
  model::Domain domain_;
};

}  // namespace kerntap::tool
