#pragma once

#include <string>
#include <vector>

#include "features/common/kernel_names.hpp"
#include "features/findings/finding.hpp"
#include "output/value.hpp"

namespace kerntap::tool {

std::string findings_text(const std::vector<Finding>& findings, KernelNames& names, size_t width);

Record finding_record(const Finding& finding, KernelNames& names);

}  // namespace kerntap::tool
