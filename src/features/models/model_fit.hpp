#pragma once

#include <optional>
#include <string>
#include <vector>

#include "features/models/sample_sizes.hpp"
#include "features/models/samples.hpp"
#include "model/entry.hpp"

namespace kerntap::tool {

struct ModelFit {
  /// With a shortfall it has no formula, and only describes the samples.
  model::Entry entry;
  std::optional<Shortfall> shortfall;
  // The launches that were left out.
  uint64_t warm_up = 0;
  uint64_t untimed = 0;
  uint64_t unsized = 0;
};

/// What the samples are, before any fit.
ModelFit describe_samples(const SampleKey& key, const SampleGroup& group, const SampleSizes& sizes);

/// One for each subject, on all cores.
std::vector<ModelFit> fit_models(SampleGroups groups);

/// With those that have no shortfall. Nothing if all have one.
std::optional<std::string> model_file_text(const std::vector<ModelFit>& fits);

}  // namespace kerntap::tool
