// The report as one HTML file. docs/html.md describes it.
#pragma once

#include <string>
#include <vector>

#include "export/html/timeline.hpp"
#include "features/blame/examine.hpp"
#include "features/dumps/heat_maps.hpp"
#include "features/models/model_plots.hpp"
#include "features/report/summary.hpp"
#include "features/show/profile.hpp"
#include "output/style.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

/// All that a page shows.
struct PageContents {
  const Summary* summary = nullptr;  ///< Of View::kPage.
  const Blame* blame = nullptr;
  std::vector<Profile> profiles;
  Timeline timeline;
  ModelPlots models;
  std::vector<LabelMaps> dumps;
  size_t dump_labels = 0;  ///< Also those that have no maps.
};

/// It reads the trace once more, for the words on the launches that the timeline shows.
std::string page_text(const PageContents& contents, read::Trace& trace, Names names,
                      read::CallSites& sites);

}  // namespace kerntap::tool
