// The plots of cost models, with the samples that they were fitted to.
#include <algorithm>
#include <cmath>

#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"

namespace kerntap::tool::html {
namespace {

/// Whole numbers take less room. It stays above 0, for a logarithmic axis.
int64_t as_ns(double seconds) {
  return std::llround(std::clamp(1e9 * seconds, 1.0, 1e18));
}

List size_data(const ModelPlot::Size& size) {
  const Prediction& prediction = size.prediction;
  return {records_of(size.sizes, [](double one) { return static_cast<uint64_t>(one); }),
          List{as_ns(prediction.low), as_ns(prediction.seconds), as_ns(prediction.high)},
          records_of(size.seconds, as_ns)};
}

Record plot_data(const ModelPlot& plot, const KernelIndex& index) {
  const model::Entry& entry = plot.entry;
  model::Subject subject = entry.subject;
  subject.kernel = index.shortened(subject.kernel);
  List axes;
  for (size_t axis = 0; axis < entry.domain.axes.size(); ++axis) {
    if (const model::Axis& own = entry.domain.axes.at(axis); own.is_used()) {
      axes.emplace_back(
          Record{{"index", axis}, {"name", entry.size_name(axis)}, {"is_free", own.is_free()}});
    }
  }
  return {{"name", bounded(subject_text(subject))},
          {"device", bounded(printable(entry.subject.device))},
          {"coverage", entry.coverage()},
          {"samples", entry.samples},
          {"one_in", plot.one_in},
          {"median_error", entry.held_out.median_error},
          {"p90_error", entry.held_out.p90_error},
          {"axes", std::move(axes)},
          {"sizes", records_of(plot.sizes, size_data)}};
}

}  // namespace

Record models_data(const ModelPlots& models, const KernelIndex& index) {
  return {{"plots", records_of(models.plots,
                               [&index](const ModelPlot& plot) { return plot_data(plot, index); })},
          {"left_out", models.left_out},
          {"unfitted", models.unfitted}};
}

}  // namespace kerntap::tool::html
