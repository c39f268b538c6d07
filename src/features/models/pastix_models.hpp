// Samples as PaStiX's kernels, and their fits in PaStiX's own forms.
#pragma once

#include <string_view>
#include <vector>

#include "features/models/model_fit.hpp"

namespace kerntap::tool {

/// Those of the groups that stand for a kernel of PaStiX's and fit `choice`, under the name of
/// their BLAS family or of that kernel, and with PaStiX's sizes. One that has no precision gets the
/// chosen.
SampleGroups pastix_samples(const SampleGroups& groups, const ModelChoice& choice);

/// The kernels that a family stands for. The first takes its samples.
std::vector<std::string_view> pastix_kernels(std::string_view family);

struct PastixFit : ModelFit {
  std::vector<double> coefficients;  ///< In PaStiX's order. None if there is a shortfall.
  bool is_narrow = false;            ///< Whether a size of the form did not vary by itself.
};

std::vector<PastixFit> fit_pastix(const SampleGroups& samples);

}  // namespace kerntap::tool
