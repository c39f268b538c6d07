#include "features/models/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "output/csv.hpp"
#include "output/json.hpp"
#include "output/layout.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kMaxShortfalls = 10;

std::string samples_text(const ModelFit& fit) {
  std::string text = counted(fit.entry.samples, "sample", "samples");
  if (fit.entry.samples > 0) {
    text += fmt::format(" at {} ({})", counted(fit.entry.distinct_sizes, "size", "sizes"),
                        fit.entry.coverage());
  }
  return text;
}

std::string cause_of(const ModelFit& fit, const Shortfall& shortfall) {
  switch (shortfall.kind) {
    case Shortfall::Kind::kTooFew:
      return "too few sizes: " + samples_text(fit);
    case Shortfall::Kind::kTooAlike:
      return fmt::format("samples too alike: {}, and the largest is not twice the smallest",
                         samples_text(fit));
    case Shortfall::Kind::kNoSamples:
      break;
  }
  if (fit.unused.unsized > 0) {
    return "no samples: its launches state no sizes, bytes or flops, so give them in its mark";
  }
  return fmt::format("too few samples: none is left beside {} for warm-up and {} untimed",
                     count_text(fit.unused.warm_up), count_text(fit.unused.untimed));
}

std::string sweep_text(std::string_view whom, size_t sizes) {
  return fmt::format(
      "run {} at {} or more different sizes, from the smallest to the largest that you want "
      "predicted, and a few times at each",
      whom, sizes);
}

std::string advice_for(const ModelFit& fit, const Shortfall& shortfall) {
  return cause_of(fit, shortfall) + "; " + sweep_text("it", shortfall.needed_sizes);
}

Value range_of(const model::Axis& axis) {
  return axis.is_used() ? List{static_cast<uint64_t>(axis.min), static_cast<uint64_t>(axis.max)}
                        : Value();
}

Record fit_record(const ModelFit& fit) {
  const model::Entry& entry = fit.entry;
  const auto if_fitted = [&fit](const Value& value) { return fit.shortfall ? Value() : value; };
  return {{"kernel", entry.subject.kernel},
          {"precision", text_or_null(entry.subject.precision)},
          {"device", text_or_null(entry.subject.device)},
          {"batch", entry.subject.batch},
          {"input", name_of(entry.input)},
          {"samples", entry.samples},
          {"distinct_sizes", entry.distinct_sizes},
          {"m", range_of(entry.domain.axes[0])},
          {"n", range_of(entry.domain.axes[1])},
          {"k", range_of(entry.domain.axes[2])},
          {"outliers", if_fitted(entry.outliers)},
          {"median_error", if_fitted(entry.held_out.median_error)},
          {"p90_error", if_fitted(entry.held_out.p90_error)},
          {"pieces", if_fitted(entry.formula.pieces.size())},
          {"warm_up", fit.unused.warm_up},
          {"untimed", fit.unused.untimed},
          {"unsized", fit.unused.unsized},
          {"thinned", fit.unused.thinned},
          {"advice", fit.shortfall ? advice_for(fit, *fit.shortfall) : Value()}};
}

/// Those of the fits that have a model, or of all.
ModelNames model_names(const std::vector<ModelFit>& fits, bool with_unfitted) {
  std::set<std::string> kernels;
  for (const ModelFit& fit : fits) {
    if (with_unfitted || !fit.shortfall) {
      kernels.insert(fit.entry.subject.kernel);
    }
  }
  return ModelNames(std::move(kernels));
}

std::string fit_label(const ModelFit& fit, const ModelNames& names) {
  model::Subject subject = fit.entry.subject;
  subject.kernel = names.of(fit.entry.subject.kernel);
  return subject_text(subject);
}

std::string device_table(const std::vector<const ModelFit*>& fits, const ModelNames& names,
                         size_t width) {
  Layout<const ModelFit*> layout(fits, SIZE_MAX);
  layout.add({"SAMPLES"}, [](auto* fit) { return count_text(fit->entry.samples); });
  layout.add({"OUTLIERS"}, [](auto* fit) { return count_text(fit->entry.outliers); });
  layout.add({"ERROR"}, [](auto* fit) { return percent_text(fit->entry.held_out.median_error); });
  layout.add({"P90", false, 1},
             [](auto* fit) { return percent_text(fit->entry.held_out.p90_error); });
  layout.add({"PIECES", false, 2},
             [](auto* fit) { return count_text(fit->entry.formula.pieces.size()); });
  layout.add({"COVERS", true}, [](auto* fit) { return fit->entry.coverage(); });
  layout.add({"KERNEL", true}, [&names](auto* fit) { return fit_label(*fit, names); });
  return layout.table(width).render(true);
}

std::string fits_table(const std::vector<ModelFit>& fits, size_t width) {
  std::map<std::string_view, std::vector<const ModelFit*>> by_device;
  UnusedLaunches all;
  for (const ModelFit& fit : fits) {
    if (!fit.shortfall) {
      by_device[fit.entry.subject.device].push_back(&fit);
      all.add(fit.unused);
    }
  }
  const ModelNames names = model_names(fits, false);
  std::string out;
  for (const auto& [device, own] : by_device) {
    out += (device.empty() ? "" : wrap("On " + printable(device) + ':', width)) +
           device_table(own, names, width) + '\n';
  }
  std::string closing = "ERROR is the median at sizes held out of the fit.";
  if (all.warm_up + all.untimed + all.unsized > 0) {
    closing +=
        fmt::format(" Left out: {} for warm-up, {} untimed, {} without these sizes.",
                    count_text(all.warm_up), count_text(all.untimed), count_text(all.unsized));
  }
  if (all.thinned > 0) {
    closing +=
        fmt::format(" To bound memory, {} launches at the commonest sizes were skipped at random.",
                    count_text(all.thinned));
  }
  return out.empty() ? out : out + wrap(closing, width);
}

}  // namespace

std::string subject_text(model::Subject subject) {
  subject.device.clear();
  const std::string variant = subject.variant();
  return elide(printable(subject.kernel), kMaxModelNameColumns) +
         (variant.empty() ? "" : ' ' + printable(variant));
}

std::string fits_text(const std::vector<ModelFit>& fits, const Style& style) {
  if (style.format == Format::kTable) {
    return fits_table(fits, style.width);
  }
  if (style.format == Format::kCsv) {
    return csv_table(fit_record({}), records_of(fits, fit_record));
  }
  List models;
  List unfitted;
  for (const ModelFit& fit : fits) {
    (fit.shortfall ? unfitted : models).emplace_back(fit_record(fit));
  }
  return json_document({{"models", std::move(models)}, {"unfitted", std::move(unfitted)}});
}

std::vector<std::string> shortfalls_text(const std::vector<ModelFit>& fits) {
  std::vector<std::string> lines;
  const ModelNames names = model_names(fits, true);
  size_t sizes = 0;
  for (const ModelFit& fit : fits) {
    if (fit.shortfall) {
      lines.push_back(
          fmt::format("no model of {}: {}", fit_label(fit, names), cause_of(fit, *fit.shortfall)));
      sizes = std::max(sizes, fit.shortfall->needed_sizes);
    }
  }
  if (const size_t count = lines.size(); count > kMaxShortfalls) {
    lines.resize(kMaxShortfalls);
    lines.push_back(fmt::format("and none of {} more; `model fit --format csv` lists them all",
                                count_text(count - kMaxShortfalls)));
  }
  if (!lines.empty()) {
    lines.push_back(sweep_text(lines.size() == 1 ? "it" : "each", sizes));
  }
  return lines;
}

std::string prediction_text(const KernelModel& kernel, const Prediction& prediction,
                            const ModelNames& names, const Style& style) {
  if (style.format == Format::kTable) {
    const model::Subject subject{names.of(kernel.name()), kernel.precision(), kernel.device(),
                                 kernel.batch()};
    Table table({{"SECONDS"}, {"LOW"}, {"HIGH"}, {"MODEL", true}}, 3, style.width);
    const auto text = [](double seconds) { return fmt::format("{:.4g}", seconds); };
    table.add_row({text(prediction.seconds), text(prediction.low), text(prediction.high),
                   printable(subject.kernel + ' ' + subject.variant())});
    return table.render();
  }
  const Record record = {{"seconds", prediction.seconds},
                         {"low", prediction.low},
                         {"high", prediction.high},
                         {"covered", prediction.covered},
                         {"kernel", kernel.name()},
                         {"precision", text_or_null(kernel.precision())},
                         {"device", text_or_null(kernel.device())},
                         {"batch", kernel.batch()},
                         {"input", kernel.input()}};
  return style.format == Format::kCsv ? csv_table(record, List(1, record)) : json_document(record);
}

}  // namespace kerntap::tool
