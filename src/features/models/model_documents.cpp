// What `model fit` and `model predict` print.
#include "features/models/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;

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

Value advice_for(const ModelFit& fit) {
  const std::optional<Shortfall>& lack = fit.shortfall;
  return lack ? cause_of(fit, *lack) + "; " + sweep_text("it", lack->needed_sizes) : Value();
}

/// The names of the kernels that have a model, or of all kernels.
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

Column<ModelFit> size_range_column(size_t axis) {
  return {model::kSizeLetters.substr(axis, 1), [axis](const ModelFit& fit) {
            const model::Axis& own = fit.entry.domain.axes.at(axis);
            return own.is_used()
                       ? List{static_cast<uint64_t>(own.min), static_cast<uint64_t>(own.max)}
                       : Value();
          }};
}

ColumnList<ModelFit> fit_columns(const std::shared_ptr<const ModelNames>& names) {
  using model::Entry;
  using model::Subject;
  const ColumnList<Subject> subject = {
      {"kernel", kText, &Subject::kernel},
      {"precision", kText, [](const Subject& row) { return text_or_null(row.precision); }},
      {"device", kText, [](const Subject& row) { return text_or_null(row.device); }},
      {"batch", kCount, &Subject::batch}};
  const ColumnList<Entry> samples = {
      {"input", kText, [](const Entry& row) { return name_of(row.input); }},
      {"samples", "SAMPLES", kCount, &Entry::samples},
      {"distinct_sizes", kCount, &Entry::distinct_sizes}};
  const auto p90_error = [](const Entry& row) { return row.held_out.p90_error; };
  const auto pieces = [](const Entry& row) { return row.formula.pieces.size(); };
  const ColumnList<Entry> quality = {
      {"outliers", "OUTLIERS", kCount, &Entry::outliers},
      {"median_error", "ERROR", kShare, [](const Entry& row) { return row.held_out.median_error; }},
      {"p90_error", "P90", kShare, p90_error, {.drop_rank = 1}},
      {"pieces", "PIECES", kCount, pieces, {.drop_rank = 2}},
      {"", "COVERS", kText, &Entry::coverage}};
  const ColumnList<UnusedLaunches> unused = {{"warm_up", kCount, &UnusedLaunches::warm_up},
                                             {"untimed", kCount, &UnusedLaunches::untimed},
                                             {"unsized", kCount, &UnusedLaunches::unsized}};
  const auto entry_if_fitted = [](const ModelFit& fit) {
    return fit.shortfall ? nullptr : &fit.entry;
  };
  const auto label = [names](const ModelFit& fit) { return fit_label(fit, *names); };
  return (subject.within<Entry>(&Entry::subject) + samples).within<ModelFit>(&ModelFit::entry) +
         ColumnList<ModelFit>{size_range_column(0), size_range_column(1), size_range_column(2)} +
         quality.within<ModelFit>(entry_if_fitted) + unused.within<ModelFit>(&ModelFit::unused) +
         ColumnList<ModelFit>{
             {"advice", kText, advice_for},
             {"thinned", kCount, [](const ModelFit& fit) { return fit.unused.thinned; }},
             {"", "KERNEL", kText, label, {.is_label = true}}};
}

std::string closing_text(const UnusedLaunches& unused) {
  std::string text = "ERROR is the median at sizes held out of the fit.";
  if (unused.warm_up + unused.untimed + unused.unsized > 0) {
    text += fmt::format(" Left out: {} for warm-up, {} untimed, {} without these sizes.",
                        count_text(unused.warm_up), count_text(unused.untimed),
                        count_text(unused.unsized));
  }
  if (unused.thinned > 0) {
    text +=
        fmt::format(" To bound memory, {} launches at the commonest sizes were skipped at random.",
                    count_text(unused.thinned));
  }
  return text;
}

}  // namespace

std::string subject_text(model::Subject subject) {
  subject.device.clear();
  const std::string variant = subject.variant();
  return elide(printable(subject.kernel), kMaxModelNameColumns) +
         (variant.empty() ? "" : ' ' + printable(variant));
}

Document fits_document(const std::vector<ModelFit>& fits) {
  using Rows = std::vector<const ModelFit*>;
  Rows fitted;
  Rows unfitted;
  std::map<std::string_view, Rows> by_device;
  UnusedLaunches unused;
  for (const ModelFit& fit : fits) {
    (fit.shortfall ? unfitted : fitted).push_back(&fit);
    if (!fit.shortfall) {
      by_device[fit.entry.subject.device].push_back(&fit);
      unused.add(fit.unused);
    }
  }
  const auto columns = fit_columns(std::make_shared<ModelNames>(model_names(fits, false)));
  Document document;
  document.table(columns, fits, {.is_main = true, .is_shown = false});
  document.table(columns, std::move(fitted), {.key = "models", .is_shown = false});
  document.table(columns, std::move(unfitted), {.key = "unfitted", .is_shown = false});
  for (auto& [device, rows] : by_device) {
    document.gap();
    document.sentence(device.empty() ? "" : "On " + literal(device) + ':');
    document.table(columns, std::move(rows), {.has_gap = false, .whole_labels = true});
  }
  document.paragraph(by_device.empty() ? "" : closing_text(unused));
  return document;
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

Document prediction_document(const KernelModel& kernel, const Prediction& prediction,
                             const ModelNames& names) {
  const auto seconds_column = [](std::string_view key, const char* title,
                                 double Prediction::* part) {
    return Column<Prediction>(key, title, kNone, part).shown_as([part](const Prediction& row) {
      return fmt::format("{:.4g}", row.*part);
    });
  };
  const auto label = [&kernel, &names](const Prediction& /*row*/) {
    const model::Subject subject{names.of(kernel.name()), kernel.precision(), kernel.device(),
                                 kernel.batch()};
    return subject.kernel + ' ' + subject.variant();
  };
  const ColumnList<Prediction> columns = {
      seconds_column("seconds", "SECONDS", &Prediction::seconds),
      seconds_column("low", "LOW", &Prediction::low),
      seconds_column("high", "HIGH", &Prediction::high),
      {"covered", kTruth, &Prediction::covered},
      {"", "MODEL", kText, label, {.is_label = true}}};
  Document document;
  document.table(columns, std::vector{prediction});
  document.fields(columns.record(prediction));
  document.fields({{"kernel", kernel.name()},
                   {"precision", text_or_null(kernel.precision())},
                   {"device", text_or_null(kernel.device())},
                   {"batch", kernel.batch()},
                   {"input", kernel.input()}});
  return document;
}

}  // namespace kerntap::tool
