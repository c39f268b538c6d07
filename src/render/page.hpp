// The report as one HTML file. docs/html.md describes it.
#pragma once

#include <string>
#include <vector>

#include "analysis/blame.hpp"
#include "analysis/heat_maps.hpp"
#include "analysis/model_plots.hpp"
#include "analysis/profile.hpp"
#include "analysis/summary.hpp"
#include "analysis/timeline.hpp"
#include "read/call_sites.hpp"
#include "render/style.hpp"

namespace kerntap::render {

/// All that a page shows.
struct PageContents {
  const analysis::Summary* summary = nullptr;  ///< Of View::kPage.
  const analysis::Blame* blame = nullptr;
  std::vector<analysis::Profile> profiles;
  analysis::Timeline timeline;
  analysis::ModelPlots models;
  std::vector<analysis::LabelMaps> dumps;
  size_t dump_labels = 0;  ///< Also those that have no maps.
};

/// It reads the trace once more, for the words on the launches that the timeline shows.
std::string page_text(const PageContents& contents, read::Trace& trace, Names names,
                      read::CallSites& sites);

}  // namespace kerntap::render
