// Writes PaStiX's coefficient file and its sample file. The samples must be of one device, and have
// precisions that PaStiX knows.
#pragma once

#include <string>
#include <vector>

#include "features/models/pastix_models.hpp"

namespace kerntap::tool {

std::string pastix_coefficients(const std::vector<PastixFit>& fits);

/// There must be samples, all of one precision.
std::string pastix_sample_file(const SampleGroups& samples);

}  // namespace kerntap::tool
