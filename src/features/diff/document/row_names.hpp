// How the rows of a comparison are named, in tables and in sentences.
#pragma once

#include <string>
#include <vector>

#include "features/common/kernel_names.hpp"
#include "features/diff/comparison.hpp"

namespace kerntap::tool {

using DiffRows = std::vector<const DiffRow*>;

std::string shape_cell(const DiffRow& row);

/// Names each row's kernel as its own trace does, so that the name can be typed in. If two then
/// look alike, it names them as if both traces were one.
std::vector<std::string> row_names(const Diff& diff, const DiffRows& rows, Names style,
                                   size_t width);

/// Returns a text for each of the first few rows, with its name and the change in its total time.
std::vector<std::string> named_changes(const Diff& diff, const DiffRows& rows, Names names);

}  // namespace kerntap::tool
