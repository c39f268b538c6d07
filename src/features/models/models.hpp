// Cost models: a kernel's time as a function of its sizes. This is the feature's public header.
//
// A SampleCollector takes timings from a scan, and `add_samples` from a table. `fit_models` and
// `plot_models` fit them, and the functions below describe the results.
#pragma once

#include <string>
#include <vector>

#include "features/models/model_fit.hpp"
#include "features/models/model_names.hpp"
#include "features/models/sample_collector.hpp"
#include "output/document.hpp"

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
  std::vector<ModelPlot> plots;  ///< The kernel with the most time comes first.
  size_t left_out = 0;           ///< Kernels that could have a model, but are past the limit.
  size_t unfitted = 0;           ///< Kernels with too few sizes for a model.
};

/// A plot needs fewer samples than a model that is to be relied on.
inline constexpr SampleLimits kPlotSampleLimits = {.most_samples = 200'000,
                                                   .most_samples_of_part = 20'000};

/// Fits the kernels with the most time, as `model fit` does.
ModelPlots plot_models(SampleCollector&& samples);

struct PastixFit : ModelFit {
  std::vector<double> coefficients;  ///< In PaStiX's order. There are none with a shortfall.
  bool is_narrow = false;  ///< Whether a size that the formula uses never varied by itself.
};

/// Returns the groups that stand for one of PaStiX's kernels and fit `choice`. Each is renamed to
/// its BLAS family or to that kernel, and has its sizes in PaStiX's order. A group with no
/// precision gets the chosen one.
SampleGroups pastix_samples(const SampleGroups& groups, const ModelChoice& choice);

std::vector<PastixFit> fit_pastix(const SampleGroups& samples);

/// The texts of PaStiX's two files. There must be samples, all of one device and with known
/// precisions. A sample file can have only one precision.
std::string pastix_coefficients(const std::vector<PastixFit>& fits);
std::string pastix_sample_file(const SampleGroups& samples);

/// The kernel with its precision and batch, but without its device.
std::string subject_text(model::Subject subject);

/// It refers to the fits.
Document fits_document(const std::vector<ModelFit>& fits);

/// Says why the first few kernels without a model have none, and what to run to get one.
std::vector<std::string> shortfalls_text(const std::vector<ModelFit>& fits);

/// It refers to the kernel and the names.
Document prediction_document(const KernelModel& kernel, const Prediction& prediction,
                             const ModelNames& names);

}  // namespace kerntap::tool
