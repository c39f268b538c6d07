// Samples as PaStiX's kernels, and their fits in PaStiX's own forms.
#pragma once

#include <string_view>
#include <vector>

#include "features/models/model_fit.hpp"

namespace kerntap::tool {

/// Returns the groups that stand for one of PaStiX's kernels and fit `choice`. Each is renamed to
/// its BLAS family or to that kernel, and has its sizes in PaStiX's order. A group with no
/// precision gets the chosen one.
SampleGroups pastix_samples(const SampleGroups& groups, const ModelChoice& choice);

/// The kernels that a family stands for. The first takes its samples.
std::vector<std::string_view> pastix_kernels(std::string_view family);

struct PastixFit : ModelFit {
  std::vector<double> coefficients;  ///< In PaStiX's order. None if there is a shortfall.
  bool is_narrow = false;            ///< Whether a size of the form did not vary by itself.
};

std::vector<PastixFit> fit_pastix(const SampleGroups& samples);

}  // namespace kerntap::tool
