#include "features/report/view_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "features/common/kernel_names.hpp"
#include "features/common/rate_text.hpp"
#include "features/common/shape_text.hpp"
#include "features/report/job_text.hpp"
#include "output/layout.hpp"
#include "output/table.hpp"
#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

template <typename Row>
void add_rates(Layout<Row>& layout) {
  layout.add_unless_all(kUnknownText, {"FLOP/S", false, 1}, [](const Row& row) {
    return covered_rate_text(row.costs.flop_rate, flop_rate_text);
  });
  layout.add_unless_all(kUnknownText, {"BYTES/S", false, 4}, [](const Row& row) {
    return covered_rate_text(row.costs.byte_rate, rate_text);
  });
  if (std::ranges::any_of(layout.rows(), has_partial_rate, &Row::costs)) {
    layout.set_note(kPartialRateNote);
  }
}

template <typename Row, typename BackendOf>
void add_timed(Layout<Row>& layout, BackendOf backend_of) {
  const auto time = [](int64_t DurationStats::* which) {
    return
        [which](const Row& row) { return row.time ? duration_text((*row.time).*which) : kUnknownText; };
  };
  const auto api = [&](const Row& row) { return std::string(read::name_of(backend_of(row))); };
  layout.add({"CALLS"}, [](const Row& row) { return count_text(row.calls.all); });
  layout.add_unless_all("0", {"FAILED", false, 1},
                        [](const Row& row) { return count_text(row.calls.failed); });
  layout.add({"TOTAL"}, time(&DurationStats::total_ns));
  if (std::ranges::any_of(layout.rows(), [](const Row& row) {
        return row.time &&
               std::abs(row.time->total_ns - row.self_ns.value_or(0)) > row.time->total_ns / 100;
      })) {
    layout.add({"SELF", false, 3}, [](const Row& row) { return duration_text(row.self_ns); });
  }
  layout.add({"SHARE", false, 2}, [](const Row& row) { return percent_text(row.share); });
  layout.add({"MEDIAN", false, 3}, time(&DurationStats::median_ns));
  layout.add({"P95", false, 6}, time(&DurationStats::p95_ns));
  layout.add({"MAX", false, 5}, time(&DurationStats::max_ns));
  add_rates(layout);
  if (!layout.rows().empty()) {
    layout.add_unless_all(api(layout.rows().front()), {"API", true, 7}, api);
  }
}

template <typename Row>
void add_mixed(Layout<Row>& layout) {
  layout.add({"LAUNCHES", false, 3}, [](const Row& row) { return count_text(row.launches); });
  layout.add({"IN KERNELS"}, [](const Row& row) { return duration_text(row.self_ns); });
  layout.add({"SHARE", false, 2}, [](const Row& row) { return percent_text(row.share); });
  layout.add_unless_all(kUnknownText, {"FLOPS", false, 3}, [](const Row& row) {
    const bool is_part = row.costs.flops && is_partial(row.costs.flop_rate.coverage());
    return (is_part ? "≥ " : "") + flops_text(row.costs.flops);
  });
  add_rates(layout);
}

/// Ends the table with the rows' kernels, whose names are shortened to the room that is left.
template <typename Row>
Listing with_kernels(Layout<Row>& layout, KernelNames& names, size_t width,
                     const read::Kernel* Row::* kernel, std::string_view lister) {
  layout.add({"KERNEL", true},
             [kernel](const Row& row) { return printable((row.*kernel)->label()); });
  Listing listing = layout.listing(width, lister);
  listing.whole_labels = true;
  const size_t room = listing.table.fit();
  for (size_t index = 0; const Row& row : layout.rows()) {
    listing.table.set_label(index++, names.of(*(row.*kernel), room));
  }
  return listing;
}

Listing kernel_table(Layout<KernelSummary> layout, KernelNames& names, size_t width) {
  add_timed(layout, [](const KernelSummary& row) { return row.kernel->backend; });
  return with_kernels(layout, names, width, &KernelSummary::kernel, "`kerntap report`");
}

Listing shape_table(Layout<ShapeSummary> layout, KernelNames& names, size_t width) {
  using Row = ShapeSummary;
  add_timed(layout, [](const Row& row) { return row.backend; });
  layout.add({"SHAPE", true}, [](const Row& row) {
    const std::string text = shape_text(row.shape, row.backend);
    return text.empty() ? kUnknownText : text;
  });
  return with_kernels(layout, names, width, &Row::definition, "`kerntap report --by shape`");
}

Listing range_table(Layout<RangeSummary> layout, size_t width) {
  using Row = RangeSummary;
  layout.add({"CALLS", false, 1},
             [](const Row& row) { return row.path ? count_text(row.calls) : kUnknownText; });
  layout.add({"WALL"}, [](const Row& row) { return duration_text(row.wall_ns); });
  add_mixed(layout);
  layout.add({"RANGE", true}, [](const Row& row) {
    return row.path ? std::string(2 * (row.path->depth - 1), ' ') + printable(row.path->name)
                    : "(no range)";
  });
  return layout.listing(width, "`kerntap report --by range`");
}

Listing group_table(Layout<GroupSummary> layout, size_t width) {
  add_mixed(layout);
  layout.add({"GROUP", true}, [](const GroupSummary& row) {
    return row.name != nullptr ? printable(*row.name) : "(no group)";
  });
  return layout.listing(width, "`kerntap report --by group`");
}

Listing balance_table(Layout<Balance> layout, const Imbalance& imbalance, KernelNames& names,
                      size_t width) {
  add_balance(layout, imbalance);
  return with_kernels(layout, names, width, &Balance::kernel, "`kerntap report --by process`");
}

}  // namespace

Listing view_table(const Summary& summary, View view, const Style& style, size_t max_rows) {
  KernelNames names(*summary.trace, style.names);
  switch (view) {
    case View::kShape:
      return shape_table({summary.shapes, max_rows}, names, style.width);
    case View::kRange:
      return range_table({summary.ranges, max_rows}, style.width);
    case View::kGroup:
      return group_table({summary.groups, max_rows}, style.width);
    case View::kProcess:
      return balance_table({summary.imbalance.kernels, max_rows}, summary.imbalance, names,
                           style.width);
    case View::kKernel:
    case View::kPage:
      break;
  }
  return kernel_table({summary.kernels, max_rows}, names, style.width);
}

}  // namespace kerntap::tool
