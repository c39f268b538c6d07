#include "read/launch.hpp"

#include "read/process.hpp"

namespace kerntap::read {

std::optional<uint64_t> Launch::fact(kerntap_fact_key key) const {
  for (const Facts* facts : {&outcome_facts, &description->facts, context, &kernel().facts}) {
    if (const auto value = facts != nullptr ? facts->find(key) : std::nullopt) {
      return value;
    }
  }
  if (!is_member) {
    return std::nullopt;
  }
  const auto value = work->facts.find(key);
  return value ? value : work->definition->facts.find(key);
}

const std::string* Launch::text(kerntap_fact_key key) const {
  return process->catalog().text(fact(key));
}

std::vector<uint64_t> Launch::extents(kerntap_fact_key x) const {
  std::vector<uint64_t> values;
  while (values.size() < 3) {
    const auto value = fact(static_cast<kerntap_fact_key>(x + values.size()));
    if (!value) {
      break;
    }
    values.reserve(3);
    values.push_back(*value);
  }
  return values;
}

std::optional<double> Launch::flops() const {
  return claim() != nullptr ? claim()->flops() : std::nullopt;
}

std::optional<uint64_t> Launch::bytes() const {
  if (kernel().kind != KERNTAP_KIND_KERNEL) {
    return fact(KERNTAP_FACT_BYTES);
  }
  return claim() != nullptr ? claim()->bytes() : std::nullopt;
}

}  // namespace kerntap::read
