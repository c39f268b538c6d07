// Cost models: a kernel's time as a function of its sizes. This is the feature's public header.
//
// A SampleCollector takes timings from a scan, and `add_samples` from a table. `fit_models` and
// `plot_models` fit them, and the functions below describe the results.
#pragma once

#include <string>
#include <vector>

#include "features/models/model_fit.hpp"
#include "features/models/model_names.hpp"
#include "features/models/model_plots.hpp"
#include "features/models/pastix_files.hpp"
#include "features/models/sample_collector.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

/// The kernel with its precision and batch, but without its device.
std::string subject_text(model::Subject subject);

/// It refers to the fits.
Document fits_document(const std::vector<ModelFit>& fits);

/// For the first few kernels that have no model: why, and what to run.
std::vector<std::string> shortfalls_text(const std::vector<ModelFit>& fits);

/// It refers to the kernel and the names.
Document prediction_document(const KernelModel& kernel, const Prediction& prediction,
                             const ModelNames& names);

}  // namespace kerntap::tool
