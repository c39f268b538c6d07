// The attributes that describe themselves. A tap names one with its type and unit, and every output
// then shows it without knowing of it. See kerntap_recorder_attribute.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "read/launch.hpp"
#include "read/trace.hpp"

namespace kerntap::read {

/// The first alternative means that the launch does not have the attribute.
using AttributeValue = std::variant<std::monostate, uint64_t, int64_t, double, bool, std::string>;

/// Those of all processes, in the order of their names.
std::vector<Attribute> attributes_of(const Trace& trace);

/// What the launch's outcome, the launch itself, its context, kernel, work or device states.
AttributeValue value_of(const Attribute& attribute, const Launch& launch);

}  // namespace kerntap::read
