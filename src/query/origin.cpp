#include "query/origin.hpp"

#include <algorithm>

#include "query/dimensions.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

Origin Origin::of(const read::Launch& launch) {
  const read::LaunchSites sites = read::sites_of(launch);
  return {sites.site, sites.inner, launch.text(KERNTAP_FACT_OPERATOR), launch.definition};
}

const read::Site* Origin::line(Facet facet) const {
  if (facet == Facet::kLine) {
    return site;
  }
  return facet == Facet::kInnerLine ? inner : nullptr;
}

uint64_t Origin::id(Facet facet) const {
  switch (facet) {
    case Facet::kOperator:
      return op != nullptr ? hash_of(*op) : 0;
    case Facet::kKernel:
      return kernel != nullptr ? hash_of(ByKernel::of(*kernel).hash(), uint64_t{kernel->backend})
                               : 0;
    case Facet::kLine:
    case Facet::kInnerLine:
      break;
  }
  return reinterpret_cast<uint64_t>(line(facet));
}

bool has_origins(const read::Trace& trace) {
  return std::ranges::any_of(trace.processes(), [](const auto& process) {
    return process->catalog().has_contexts() || !process->catalog().stacks().empty();
  });
}

}  // namespace kerntap::tool
