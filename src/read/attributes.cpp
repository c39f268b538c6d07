#include "read/attributes.hpp"

#include <bit>
#include <set>

namespace kerntap::read {

std::vector<Attribute> attributes_of(const Trace& trace) {
  std::set<Attribute> all;
  for (const auto& process : trace.processes()) {
    for (const auto& [attribute, key] : process->catalog().attributes()) {
      all.insert(attribute);
    }
  }
  return {all.begin(), all.end()};
}

AttributeValue value_of(const Attribute& attribute, const Launch& launch) {
  const Catalog& catalog = launch.process->catalog();
  const auto known = catalog.attributes().find(attribute);
  if (known == catalog.attributes().end()) {
    return {};
  }
  std::optional<uint64_t> bits = launch.fact(known->second);
  if (!bits && launch.device != nullptr) {
    bits = launch.device->facts.find(known->second);
  }
  if (!bits) {
    return {};
  }
  switch (attribute.type) {
    case KERNTAP_ATTRIBUTE_SIGNED:
      return static_cast<int64_t>(*bits);
    case KERNTAP_ATTRIBUTE_REAL:
      return std::bit_cast<double>(*bits);
    case KERNTAP_ATTRIBUTE_FLAG:
      return *bits != 0;
    case KERNTAP_ATTRIBUTE_TEXT:
      return catalog.text(bits) != nullptr ? AttributeValue(*catalog.text(bits)) : AttributeValue();
    case KERNTAP_ATTRIBUTE_BLOB:
      return catalog.blob(*bits);
    case KERNTAP_ATTRIBUTE_UNSIGNED:
      break;
  }
  return *bits;
}

}  // namespace kerntap::read
