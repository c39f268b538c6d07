#pragma once

#include <string>

#include "query/lanes.hpp"

namespace kerntap::tool {

/// Names a row of a timeline, such as "cuda:0 stream 7" or "thread 4711 ranges".
std::string lane_text(const Lane& lane);

}  // namespace kerntap::tool
