// Delete this once the report and the page use findings.hpp.
#pragma once

#include "features/findings/findings.hpp"

namespace kerntap::tool {

inline std::string findings_text(const std::vector<Finding>& findings, KernelNames& names,
                                 size_t width) {
  Document document;
  add_findings(document, findings, names);
  return document_text(document, {.width = width});
}

inline Value finding_record(const Finding& finding, KernelNames& names) {
  return finding_records({finding}, names).front();
}

}  // namespace kerntap::tool
