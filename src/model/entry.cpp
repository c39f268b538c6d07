#include "model/entry.hpp"

#include <fmt/format.h>

namespace kerntap::model {

bool Subject::fits(const ModelChoice& choice) const {
  return (choice.precision.empty() || precision == choice.precision) &&
         (choice.batch == 0 || batch == choice.batch) &&
         (choice.device.empty() || device.find(choice.device) != std::string::npos);
}

std::string Subject::variant() const {
  std::string text = precision;
  if (!device.empty()) {
    text += (text.empty() ? "on " : " on ") + device;
  }
  return batch == 1 ? text : fmt::format("{}{}batch {}", text, text.empty() ? "" : ", ", batch);
}

std::string Entry::coverage() const {
  std::vector<std::string> parts;
  for (size_t index = 0; index < domain.axes.size(); ++index) {
    const Axis& axis = domain.axes.at(index);
    const std::string_view name = size_name(index);
    if (axis.follows && axis.min_ratio == 1 && axis.max_ratio == 1) {
      parts.push_back(fmt::format("{} = {}", name, size_name(*axis.follows)));
    } else if (axis.follows) {
      parts.push_back(fmt::format("{} about {:.3g} {}", name,
                                  std::sqrt(axis.min_ratio * axis.max_ratio),
                                  size_name(*axis.follows)));
    } else if (axis.is_free()) {
      parts.push_back(fmt::format("{} {:.0f} to {:.0f}", name, axis.min, axis.max));
    } else if (axis.is_used()) {
      parts.push_back(fmt::format("{} = {:.0f}", name, axis.min));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace kerntap::model
