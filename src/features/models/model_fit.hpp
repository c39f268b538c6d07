// Fits a cost model to each group of samples, and measures its error on sizes that it has not seen.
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
  UnusedLaunches unused;
};

/// What the samples are, before any fit.
ModelFit describe_samples(const SampleKey& key, const SampleGroup& group, const SampleSizes& sizes);

/// `sizes` holds the group's samples.
ModelFit fit_model(const SampleKey& key, const SampleGroup& group, const SampleSizes& sizes);

/// Fits one model for each subject, on all cores.
std::vector<ModelFit> fit_models(SampleGroups groups);

/// The model file with the fits that succeeded, or nothing if none did.
std::optional<std::string> model_file_text(const std::vector<ModelFit>& fits);

}  // namespace kerntap::tool
