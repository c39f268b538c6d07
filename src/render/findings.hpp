#pragma once

#include <string>
#include <vector>

#include "analysis/finding.hpp"
#include "render/style.hpp"
#include "render/value.hpp"

namespace kerntap::render {

std::string findings_text(const std::vector<analysis::Finding>& findings, const Style& style);

Record finding_record(const analysis::Finding& finding, Names names);

}  // namespace kerntap::render
