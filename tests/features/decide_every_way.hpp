// All that `dump`, `model fit` and `diff` do with a trace, for tests that damage one. Each function
// returns what a terminal would be shown.
#pragma once

#include <string>

#include "features/diff/diff.hpp"
#include "features/dumps/dumps.hpp"
#include "features/models/models.hpp"
#include "query/scan.hpp"

namespace kerntap::test {

inline std::string print_every_way(const tool::Document& document) {
  document_text(document, {.format = tool::Format::kJson});
  return document_text(document, {});
}

inline std::string read_dumps_every_way(read::Trace& trace) {
  tool::DumpRows rows(trace);
  std::string shown =
      print_every_way(dump_summary_document(summarize_dumps(rows, {}, true), true, false)) +
      print_every_way(non_finite_document(find_non_finite(rows, {}), false, tool::Format::kJson));
  const auto discard = [](std::string_view /*bytes*/) {};
  tool::LabelReader reader(rows);
  for (const std::string& label : rows.labels()) {
    const tool::DumpSet set = reader.read(label);
    write_dump_values(set, {}, false, [&shown](std::string_view text) { shown += text; });
    write_dump_values(set, {.format = tool::Format::kJson}, true, discard);
    try {
      const std::array results = {compare_dumps(set, {}, {"itself", &set}, {})};
      shown += print_every_way(comparison_document(results));
      if (results[0].compared > 0) {
        write_npy(set, tool::DumpShape::of(set.rows()), false, discard);
      }
    } catch (const tool::DumpError&) {
      continue;  // The label has several types.
    }
  }
  return shown;
}

inline std::string fit_and_compare_every_way(read::Trace& trace) {
  tool::SampleCollector samples(trace, {.warm_up = 0});
  scan(tool::Selection(trace), "", samples);
  return print_every_way(fits_document(fit_models(std::move(samples).finish()))) +
         print_every_way(diff_document(tool::compare_traces(trace, trace), {}));
}

}  // namespace kerntap::test
