#include "export/html/page.hpp"

#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"

/// The page without its data, from skeleton.S.
extern "C" const char kerntap_page_skeleton[];  // NOLINT(modernize-avoid-c-arrays)

namespace kerntap::tool {

std::string page_text(const PageContents& contents, read::Trace& trace, Names names,
                      read::CallSites& sites) {
  KernelNames shown(trace, names);
  const html::KernelIndex index(contents.profiles, shown);
  Record data;
  const auto add = [&data](std::string_view key, Value value) {
    data.push_back({key, std::move(value)});
  };
  add("summary", html::summary_data(*contents.summary, names));
  add("blame",
      contents.blame != nullptr ? html::blame_data(*contents.blame, names, sites) : Value());
  add("kernels", html::kernels_data(contents, index, shown));
  add("timeline", html::timeline_data(contents.timeline, index, trace, names, sites));
  add("rooflines", html::roofline_data(contents.profiles, index));
  add("models", html::models_data(contents.models, index));
  add("dumps", html::dumps_data(contents));

  constexpr std::string_view kPlace = "__DATA__";
  std::string page(static_cast<const char*>(kerntap_page_skeleton));
  return page.replace(page.find(kPlace), kPlace.size(), html::script_json(std::move(data)));
}

}  // namespace kerntap::tool
