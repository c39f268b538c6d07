#include "features/report/origin_views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "features/common/kernel_names.hpp"
#include "features/common/origin_columns.hpp"
#include "features/common/shared_columns.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;

/// Advice is given only if it would tell more about this share of the kernel time.
constexpr double kLeastAdvisedShare = 0.2;
constexpr size_t kMostPlaceColumns = 80;

double time_ns_of(const Origins& origins) {
  double time_ns = 0;
  for (const OriginTime& one : origins) {
    time_ns += static_cast<double>(one.time_ns);
  }
  return time_ns;
}

Origins origins_where(const Origins& origins, const auto& test) {
  Origins chosen;
  std::ranges::copy_if(origins, std::back_inserter(chosen),
                       [&test](const OriginTime& one) { return test(one.origin); });
  return chosen;
}

/// The share of the kernel time that some of the kernels' origins have.
double kernel_share_of(const Summary& summary, const Origins& origins) {
  return summary.kernel_ns > 0
             ? time_ns_of(origins) / static_cast<double>(summary.kernel_ns.value_or(1))
             : 0;
}

/// The share of the kernel time that comes from native code whose lines are unknown.
double address_share(const Summary& summary, Facet facet) {
  return kernel_share_of(summary,
                         origins_where(summary.origins.kernels, [facet](const Origin& origin) {
                           return origin.line(facet) != nullptr && !origin.line(facet)->line;
                         }));
}

/// A place for long texts after the figures. Markdown would put a positive one before those.
int late_place(const Style& style, int place) {
  return style.format == Format::kMarkdown ? 0 : place;
}

ColumnList<FacetRow> transfer_sum_columns(const Summary& summary) {
  using Row = FacetRow;
  const auto matters = [least_ns = summary.kernel_ns.value_or(0) / 100](const Row& row) {
    return row.transfers_ns > least_ns;
  };
  return {
      {"transfers", kCount, &Row::transfers},
      Column<Row>("transfers_ns", "TRANSFERS", kNanoseconds, &Row::transfers_ns, {.drop_rank = 4})
          .shown_if_any(matters)};
}

/// Adds a line's function and its text. In a terminal, the text takes the room that is left.
void add_line_columns(ColumnList<FacetRow>& columns, const Summary& summary, Facet facet,
                      const Style& style) {
  using Row = FacetRow;
  const std::vector<Row>& rows = summary.origins[facet].rows;
  const auto sources =
      std::ranges::count_if(rows, [](const Row& row) { return !row.source.empty(); });
  // Where most lines have no text, their functions say more.
  const bool has_source = sources > 0 && (2 * sources) + 1 >= std::ssize(rows);
  const bool is_markdown = style.format == Format::kMarkdown;
  columns += ColumnList<OriginRow>(function_column(
      facet, style, {.drop_rank = has_source ? 5 : 3, .place = late_place(style, 6)}));

  const auto source = [](const Row& row, size_t room) {
    return elide_end(printable(row.source), room);
  };
  const auto whole_source = [source](const Row& row) {
    return row.source.empty() ? "" : literal(source(row, kMostPlaceColumns));
  };
  columns += Column<Row>("source", sources > 0 ? "SOURCE" : "", kText,
                         [](const Row& row) { return text_or_null(row.source); },
                         {.drop_rank = has_source ? 0 : 7,
                          .place = late_place(style, 7),
                          .is_label = has_source && !is_markdown})
                 .shown_as(whole_source)
                 .fitted_by(source);

  if (has_source && !is_markdown) {
    AnyColumn& line = columns[facet == Facet::kLine ? "LINE" : "INNER LINE"];
    line.hints.is_label = false;
    line.cell = [fitted = line.fitted_cell, width = room_for_name(style, 4)](const void* row) {
      return fitted(row, width);
    };
  }
}

}  // namespace

ColumnList<FacetRow> main_kernel_columns(const Summary& summary, const Style& style,
                                         int drop_rank) {
  using Row = FacetRow;
  const auto names = std::make_shared<KernelNames>(*summary.trace, style.names);
  const size_t width = room_for_name(style, 4);
  const auto cell = [names, width](const Row& row) -> std::string {
    const read::Kernel* kernel = row.main.origin.kernel;
    const size_t others = row.main[Facet::kKernel].others;
    return (kernel != nullptr ? literal(names->of(*kernel, width)) : kUnknownText) +
           (others > 0 ? fmt::format(" +{}", others) : "");
  };
  const auto name = [style](const Row& row) {
    const read::Kernel* kernel = row.main.origin.kernel;
    return kernel != nullptr ? Value(long_name(*kernel, style.names)) : Value();
  };
  return Column<Row>("kernel", "KERNEL", kText, name,
                     {.drop_rank = drop_rank, .place = late_place(style, 4)})
      .shown_as(cell)
      .shown_if_any([](const Row& row) { return row.main.origin.kernel != nullptr; })
      .noted_if_any([](const Row& row) { return row.main[Facet::kKernel].others > 0; },
                    kOthersNote);
}

ResultTable facet_table(const Summary& summary, Facet facet, const Style& style,
                        TableOptions options) {
  using Row = FacetRow;
  ColumnList<Costs> costs = cost_columns();
  costs["flops"].title.clear();
  costs["flops_per_second"].hints.drop_rank = 3;
  costs["bytes_per_second"].hints.drop_rank = 4;
  ColumnList<Row> columns = origin_row_columns(facet, style);
  columns += costs.within<Row>(&Row::costs) + transfer_sum_columns(summary);

  // The kernel is the first to give way, unless there is nothing else to say what a row does.
  const Facet beside = facet == Facet::kOperator ? Facet::kLine : Facet::kOperator;
  const bool has_beside = summary.origins.coverage(beside).value_or(1) >= 0.5;
  columns += main_kernel_columns(summary, style, has_beside ? 6 : 1);
  if (facet != Facet::kOperator) {
    add_line_columns(columns, summary, facet, style);
  }
  return {columns, summary.origins[facet].rows, std::move(options)};
}

bool has_facet(const Summary& summary, Facet facet) {
  const std::vector<FacetRow>& rows = summary.origins[facet].rows;
  return !rows.empty() && rows.front().main.origin.id(facet) != 0;
}

std::optional<double> coverage_of(const Summary& summary, Facet facet) {
  const std::optional<double> known = summary.origins.coverage(facet);
  return known ? std::max(*known - address_share(summary, facet), 0.0) : known;
}

std::string coverage_sentence(const Summary& summary, Facet facet) {
  const bool is_op = facet == Facet::kOperator;
  const std::vector<FacetRow>& rows = summary.origins[facet].rows;
  if (rows.empty()) {
    return "";
  }
  if (!has_facet(summary, facet)) {
    const auto explains = [](const Gap& gap) {
      return gap.note.code == KERNTAP_NOTE_NO_PYTHON_LINES;
    };
    if (!is_op && std::ranges::any_of(summary.loss.gaps, explains)) {
      return "No launch has a line, for the reason below.";
    }
    const char* launch = summary.narrowing == Narrowing::kNone ? "launch" : "selected launch";
    return is_op ? fmt::format(
                       "No {} has an operator. Those are recorded for PyTorch and JAX. For other "
                       "programs, try `--by line` or `--by range`.",
                       launch)
                 : fmt::format(
                       "No {} has a line. A Python program's lines are recorded by default. For "
                       "a native program, build it with -g and record it with `kerntap run "
                       "--stacks`.",
                       launch);
  }
  const char* what = is_op ? "an operator" : "a line";
  const uint64_t lacking = rows.back().main.origin.id(facet) == 0 ? rows.back().launches : 0;
  const std::optional<double> coverage = coverage_of(summary, facet);
  if (!coverage) {
    return "";
  }
  const double in_addresses = address_share(summary, facet);
  if (in_addresses > 0) {
    return fmt::format(
        "{} of the kernel time has a line, and {} has only an address. Build the program with -g "
        "to get lines in place of those.",
        percent_text(coverage), percent_text(in_addresses));
  }
  if (lacking == 0) {
    return fmt::format("All of the kernel time has {}.", what);
  }
  return fmt::format("{} of the kernel time has {}, and {} none.",
                     coverage > 0.999 ? "Over 99.9%" : coverage_text(*coverage), what,
                     counted(lacking, "launch has", "launches have"));
}

std::string transfers_sentence(const Summary& summary) {
  const Origins& transfers = summary.origins.transfers;
  const MainOrigin main = main_origin(transfers);
  const double time_ns = time_ns_of(transfers);
  if (main.origin.site == nullptr || !summary.origins.is_whole || time_ns <= 0 ||
      time_ns < kLeastAdvisedShare * static_cast<double>(summary.kernel_ns.value_or(0))) {
    return "";
  }
  return fmt::format(
      "{} of the time in transfers comes from {}.",
      main[Facet::kLine].others == 0 ? "All" : percent_text(main[Facet::kLine].share),
      literal(origin_phrase(main.origin)));
}

std::string inner_lines_advice(const Summary& summary) {
  // Under torch.compile, an inner line can also be the user's own compiled function.
  const Origins inside = origins_where(summary.origins.kernels, [](const Origin& origin) {
    return origin.inner != origin.site && origin.inner->owner != read::Owner::kUser;
  });
  const double share = kernel_share_of(summary, inside);
  if (share < kLeastAdvisedShare || ranked_by(Facet::kInnerLine, inside).size() < 2) {
    return "";
  }
  std::map<std::string_view, double> by_package;
  for (const OriginTime& one : inside) {
    by_package[one.origin.inner->package] += static_cast<double>(one.time_ns);
  }
  const auto most = std::ranges::max_element(by_package, {}, [](auto& one) { return one.second; });
  return fmt::format(
      "{} of the kernel time comes from inside {}{}, which your code only calls. `kerntap report "
      "--by inner-line` shows the lines in there.",
      percent_text(share), by_package.size() > 1 ? "packages such as " : "", literal(most->first));
}

std::string backward_advice(const Summary& summary) {
  const auto has_shapes = [](const auto& process) {
    return std::ranges::any_of(process->catalog().attributes(),
                               [](const auto& entry) { return entry.first.name == "tensors"; });
  };
  const std::vector<Origins> lines =
      ranked_by(Facet::kLine, origins_where(summary.origins.kernels, [](const Origin& origin) {
                  return origin.site != nullptr && origin.op != nullptr &&
                         origin.op->find("Backward") != std::string::npos;
                }));
  if (lines.empty() || kernel_share_of(summary, lines.front()) < kLeastAdvisedShare ||
      ranked_by(Facet::kOperator, lines.front()).size() < 2 ||
      std::ranges::any_of(summary.trace->processes(), has_shapes)) {
    return "";
  }
  return fmt::format(
      "The backward pass counts at {}, which started it. `kerntap run --shapes` divides it among "
      "the lines of the forward pass.",
      literal(place_text(*lines.front().front().origin.site, kMostPlaceColumns)));
}

}  // namespace kerntap::tool
