#include "features/models/model_plots.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace kerntap::tool {
namespace {

constexpr size_t kMostPlots = 48;
constexpr size_t kMostFittedSamples = 200'000;
constexpr size_t kMostPlottedSizes = 150;
constexpr size_t kMostPlottedSamples = 5;

/// Up to `most` indices below `count`, evenly spread, with the first and the last.
std::vector<size_t> spread_over(size_t count, size_t most) {
  std::vector<size_t> indices(std::min(count, most));
  for (size_t place = 1; place < indices.size(); ++place) {
    indices[place] = place * (count - 1) / (indices.size() - 1);
  }
  return indices;
}

/// Half are spread over the sizes that ran, and half over their orders of magnitude, since a few
/// large ones often take most of the time.
std::set<size_t> plotted_sizes(const SampleSizes& sizes) {
  const std::vector<size_t> even = spread_over(sizes.count(), kMostPlottedSizes / 2);
  std::set<size_t> chosen(even.begin(), even.end());
  std::map<double, size_t> by_magnitude;
  for (size_t index = 0; index < sizes.count(); ++index) {
    const auto [m, n, k] = sizes.at(index).front().sizes;
    by_magnitude.emplace(std::log((m + 1) * (n + 1) * (k + 1)), index);
  }
  const double least = by_magnitude.begin()->first;
  const double step = 2 * (by_magnitude.rbegin()->first - least) / kMostPlottedSizes;
  for (auto next = by_magnitude.begin(); next != by_magnitude.end();
       next = by_magnitude.upper_bound(next->first + step)) {
    chosen.insert(next->second);
  }
  return chosen;
}

/// It has no predictions yet.
ModelPlot plot_of(const SampleSizes& sizes, uint64_t one_in) {
  ModelPlot plot{.one_in = one_in};
  for (const size_t index : plotted_sizes(sizes)) {
    const std::span<const Sample> samples = sizes.at(index);
    ModelPlot::Size& size = plot.sizes.emplace_back(samples.front().sizes);
    for (const size_t place : spread_over(samples.size(), kMostPlottedSamples)) {
      size.seconds.push_back(samples[place].seconds);
    }
  }
  return plot;
}

double seconds_in(const SampleGroup& group) {
  double seconds = 0;
  for (const Sample& sample : group.samples) {
    seconds += sample.seconds;
  }
  return seconds * static_cast<double>(group.one_in);
}

}  // namespace

ModelPlots plot_models(read::Trace& trace) {
  SampleGroups groups;
  add_samples(groups, trace, kUsualWarmUp, kMostFittedSamples);
  keep_best_inputs(groups);
  std::multimap<double, SampleGroups::iterator, std::greater<>> by_time;
  for (auto group = groups.begin(); group != groups.end(); ++group) {
    by_time.emplace(seconds_in(group->second), group);
  }
  ModelPlots result;
  SampleGroups chosen;
  std::map<model::Subject, size_t> places;
  for (const auto& [seconds, group] : by_time) {
    if (const SampleSizes sizes(group->second.samples); sizes.shortfall()) {
      ++result.unfitted;
    } else if (chosen.size() == kMostPlots) {
      ++result.left_out;
    } else {
      places[group->first.subject] = result.plots.size();
      result.plots.push_back(plot_of(sizes, group->second.one_in));
      chosen.insert(groups.extract(group));
    }
  }
  for (ModelFit& fit : fit_models(std::move(chosen))) {
    ModelPlot& plot = result.plots[places.at(fit.entry.subject)];
    plot.entry = std::move(fit.entry);
    for (ModelPlot::Size& size : plot.sizes) {
      size.prediction = plot.entry.predict(size.sizes);
    }
  }
  return result;
}

}  // namespace kerntap::tool
