// Which launch crashed or hung. This is the header for other features and for the commands.
//
// frontier.hpp works out how far each stream and thread had come, and blind_spots.hpp what the
// trace may lack. examine.hpp draws the verdict from both, and verdict.hpp has its words.
#pragma once

#include "features/blame/examine.hpp"
#include "features/blame/stalls.hpp"
#include "features/blame/verdict.hpp"
#include "output/document.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

/// All that `blame` prints. For people it cuts long lists, and ends with the verdict. Its main rows
/// are the launches in flight and each stream's last finished one. `blame` and `sites` must outlive
/// it.
Document blame_document(const Blame& blame, const Style& style, read::CallSites& sites);

/// That document as text, in the style's format.
inline std::string blame_table(const Blame& blame, const Style& style, read::CallSites& sites) {
  return document_text(blame_document(blame, style, sites), style);
}

}  // namespace kerntap::tool
