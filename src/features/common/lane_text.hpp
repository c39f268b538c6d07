#pragma once

#include <string>

#include "query/lanes.hpp"

namespace kerntap::tool {

/// "cuda:0 stream 7", "thread 4711 ranges".
std::string lane_text(const Lane& lane);

}  // namespace kerntap::tool
