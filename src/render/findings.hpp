#pragma once

#include <string>
#include <vector>

#include "analysis/finding.hpp"
#include "render/kernel_names.hpp"
#include "render/value.hpp"

namespace kerntap::render {

std::string findings_text(const std::vector<analysis::Finding>& findings, KernelNames& names,
                          size_t width);

Record finding_record(const analysis::Finding& finding, KernelNames& names);

}  // namespace kerntap::render
