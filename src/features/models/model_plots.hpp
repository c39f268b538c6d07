// Cost models beside the samples that they were fitted to.
#pragma once

#include <vector>

#include "features/models/model_fit.hpp"
#include "features/models/sample_collector.hpp"

namespace kerntap::tool {

struct ModelPlot {
  struct Size {
    model::Sizes sizes;
    Prediction prediction;
    std::vector<double> seconds;  ///< A few of its samples, from the fastest to the slowest.
  };

  model::Entry entry;
  uint64_t one_in = 1;  ///< The fit saw about one launch in so many, at random.
  std::vector<Size> sizes;
};

struct ModelPlots {
  std::vector<ModelPlot> plots;  ///< The most time first.
  size_t left_out = 0;           ///< Those past the limit.
  size_t unfitted = 0;           ///< Kernels with too few sizes for a model.
};

/// A plot needs fewer samples than a model that is to be relied on.
inline constexpr SampleLimits kPlotSampleLimits = {.most_samples = 200'000,
                                                   .most_samples_of_part = 20'000};

/// Fits the kernels with the most time, as `model fit` does.
ModelPlots plot_models(SampleCollector&& samples);

}  // namespace kerntap::tool
