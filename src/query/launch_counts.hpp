// In light mode a process's file keeps only its newest launches, but it counts them all.
#pragma once

#include "query/selection.hpp"
#include "query/sums/origins.hpp"

namespace kerntap::tool {

/// How many launches each origin has had in the whole run, in those of the selection's processes
/// that record in light mode. They have no times. If a process had too many origins to count apart,
/// some lack their line or even their kernel.
Origins count_all_launches(const Selection& selection);

}  // namespace kerntap::tool
