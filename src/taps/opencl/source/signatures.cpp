#include "taps/opencl/source/signatures.hpp"

#include <algorithm>
#include <deque>
#include <set>

namespace kerntap::opencl {
namespace {

/// A reading with an undeclared type would not have compiled, so its type gives way to any other.
void keep_common(Parameter& known, const Parameter& other) {
  known.name = known.name == other.name ? known.name : "";
  if (known.is_declared != other.is_declared) {
    known = known.is_declared ? known : Parameter{known.name, other.type, other.space};
    return;
  }
  known.type = known.type == other.type ? known.type : "";
  known.space = known.space == other.space ? known.space : AddressSpace::kUnknown;
}

/// A kernel that a reading lacks says nothing against the others. Readings with different numbers
/// of parameters are kept apart, since the driver will tell the number.
void add_reading(Signatures& known, const Signatures& reading) {
  for (const auto& [key, parameters] : reading) {
    const auto [entry, is_new] = known.try_emplace(key, parameters);
    for (size_t index = 0; !is_new && index < parameters.size(); ++index) {
      keep_common(entry->second[index], parameters[index]);
    }
  }
}

/// Takes the text up to the next `separator` off `text`.
std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

}  // namespace

Signatures read_signatures(Compilable given) {
  struct Reading {
    Conditions taken_as_true;
    Conditions varied;  ///< Those that other readings take as true already.
  };
  SourceFiles files(std::move(given));
  Signatures known;
  // Each undecided condition is made true in turn, and then each that only this brings to light.
  // After an #error, the others are tried together with it.
  std::set<Conditions> planned;
  for (std::deque<Reading> readings(1); !readings.empty(); readings.pop_front()) {
    const Reading& reading = readings.front();
    const Pass pass(files, reading.taken_as_true);
    Conditions varied = reading.varied;
    if (!pass.has_failed()) {
      add_reading(known, signatures_in(pass.tokens()));
      varied.insert(pass.undecided().begin(), pass.undecided().end());
    }
    for (const std::string& condition : pass.undecided()) {
      Conditions next = reading.taken_as_true;
      if (!reading.varied.contains(condition) && next.insert(condition).second &&
          planned.insert(next).second) {
        files.budget.spend(16 * varied.size());
        readings.push_back({.taken_as_true = std::move(next), .varied = varied});
      }
      if (files.budget.is_spent()) {
        break;
      }
    }
    if (files.budget.is_spent()) {
      return {};
    }
  }
  return known;
}

std::string packed(const Signatures& signatures) {
  std::string text;
  for (const auto& [key, parameters] : signatures) {
    text += key.first;
    for (const Parameter& parameter : parameters) {
      text.append(",").append(1, static_cast<char>(parameter.space));
      text.append(parameter.name).append(":").append(parameter.type);
    }
    text += '\n';
  }
  return text;
}

Signatures unpacked(std::string_view text) {
  Signatures signatures;
  while (!text.empty()) {
    std::string_view line = take_field(text, '\n');
    const std::string kernel(take_field(line, ','));
    std::vector<Parameter> parameters;
    while (!line.empty()) {
      const auto space = static_cast<AddressSpace>(line.front());
      line.remove_prefix(1);
      const std::string name(take_field(line, ':'));
      parameters.push_back(
          {.name = name, .type = std::string(take_field(line, ',')), .space = space});
    }
    signatures[{kernel, parameters.size()}] = parameters;
  }
  return signatures;
}

}  // namespace kerntap::opencl
