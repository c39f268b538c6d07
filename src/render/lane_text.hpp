#pragma once

#include <string>

#include "analysis/lanes.hpp"

namespace kerntap::render {

/// "cuda:0 stream 7", "thread 4711 ranges".
std::string lane_text(const analysis::Lane& lane);

}  // namespace kerntap::render
