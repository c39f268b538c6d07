#include "features/report/whole_run.hpp"

#include <algorithm>

#include "features/common/origin_columns.hpp"
#include "features/report/origin_views.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"
#include "query/launch_counts.hpp"
#include "read/symbols/source_text.hpp"

namespace kerntap::tool {

std::optional<WholeRun> count_whole_run(const Selection& selection, View view) {
  const Origins origins = count_all_launches(selection);
  if (origins.empty()) {
    return std::nullopt;
  }
  WholeRun run{.facet = facet_of(view).value_or(Facet::kKernel)};
  for (const Origins& kernel : ranked_by(Facet::kKernel, origins)) {
    const read::Kernel* known = kernel.front().origin.kernel;
    run.kernels += known != nullptr && known->kind == KERNTAP_KIND_KERNEL ? 1 : 0;
  }
  read::SourceText sources(selection.trace());
  for (const OriginRow& row : origin_rows(run.facet, origins, std::nullopt)) {
    const read::Site* site = row.main.origin.line(run.facet);
    run.rows.push_back({row, site != nullptr ? std::string(sources.of(*site)) : ""});
    run.launches += row.launches;
  }
  for (FacetRow& row : run.rows) {
    row.share = static_cast<double>(row.launches) / static_cast<double>(run.launches);
  }
  return run;
}

ResultTable whole_run_table(const Summary& summary, const Style& style, TableOptions options) {
  using Row = FacetRow;
  const WholeRun& run = summary.whole_run.value();  // NOLINT(bugprone-unchecked-optional-access)
  const Facet line = run.facet == Facet::kInnerLine ? run.facet : Facet::kLine;
  const auto hints = [&run](Facet facet, int drop_rank) {
    return facet == run.facet ? TableHints{.place = 1}
                              : TableHints{.drop_rank = drop_rank, .place = 2};
  };
  ColumnList<Row> kernel = main_kernel_columns(summary, style, 0);
  kernel["kernel"].hints = hints(Facet::kKernel, 3);
  ColumnList<Row> columns = {{"calls", "LAUNCHES", Unit::kCount, &Row::launches},
                             {"share", "SHARE", Unit::kShare, &Row::share, {.drop_rank = 4}}};
  columns += kernel + (main_origin_keys() +
                       facet_column(Facet::kOperator, style, hints(Facet::kOperator, 2)) +
                       facet_column(line, style, hints(line, 1)))
                          .within<Row>(&Row::main);
  columns += Column<Row>("source", "SOURCE", Unit::kText,
                         [](const Row& row) { return text_or_null(row.source); },
                         {.drop_rank = 2, .place = 3, .is_label = true})
                 .shown_as([](const Row& row) { return literal(printable(row.source)); })
                 .shown_if_any([](const Row& row) { return !row.source.empty(); });
  return {columns, run.rows, std::move(options)};
}

}  // namespace kerntap::tool
