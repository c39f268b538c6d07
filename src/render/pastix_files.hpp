// PaStiX's two files. The samples must be of one device, and have precisions that it knows.
#pragma once

#include <string>
#include <vector>

#include "analysis/pastix_models.hpp"

namespace kerntap::render {

std::string pastix_coefficients(const std::vector<analysis::PastixFit>& fits);

/// There must be samples, all of one precision.
std::string pastix_sample_file(const analysis::SampleGroups& samples);

}  // namespace kerntap::render
