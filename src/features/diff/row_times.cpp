#include "features/diff/row_times.hpp"

#include <algorithm>
#include <utility>

#include "query/alignment.hpp"

namespace kerntap::tool {
namespace {

/// Takes one side's calls into a row.
void measure_side(RowTimes& measured, size_t side, const ByKernel& call, CallRuns& calls,
                  size_t runs) {
  measured.row.definition = call.kernel;
  measured.row.backend = call.backend;
  for (auto& [run, durations] : calls.durations) {
    const auto logarithm = [](double time_ns) { return std::log(std::max(1.0, time_ns)); };
    const double count = measured.counts.at(side)[run] = static_cast<double>(durations.size());
    measured.series.at(side)[run] = logarithm(calls.usual_ns(run));
    measured.trimmed_means.at(side)[run] = logarithm(durations.trimmed_mean());
    measured.means.at(side)[run] = logarithm(static_cast<double>(durations.total_ns()) / count);
  }
  measured.disturbance = std::max(measured.disturbance, disturbance_of(calls));
  measured.totals.at(side) = calls.total;
  measured.row.sides.at(side) = {
      .calls = static_cast<double>(calls.calls) / static_cast<double>(runs),
      .circumstances = std::move(calls.circumstances)};
}

/// Averages a call over the shapes that both sides have. Both sides weigh them by their calls
/// before the change, so that another mix of shapes does not look like a slower call.
void average_shapes(KernelTimes& kernel) {
  std::array<std::map<size_t, std::pair<double, double>>, 2> sums;
  double calls = 0;
  std::array<double, 2> all_ns{};
  DiffRow& total = kernel.total.row;
  for (const RowTimes& shape : kernel.shapes) {
    if (!shape.is_on_both_sides()) {
      continue;
    }
    ++kernel.compared;
    const DiffRow::Side& before = shape.row.sides[0];
    calls += before.calls;
    for (size_t side = 0; side < sums.size(); ++side) {
      total.sides.at(side).calls += shape.row.sides.at(side).calls;
      all_ns.at(side) += before.calls * shape.row.sides.at(side).time_ns.value_or(0);
      for (const auto& [run, value] : shape.series.at(side)) {
        sums.at(side)[run].first += before.calls * std::exp(value);
        sums.at(side)[run].second += before.calls * before.time_ns.value_or(0);
      }
    }
  }
  for (size_t side = 0; side < sums.size() && calls > 0; ++side) {
    total.sides.at(side).runs = sums.at(side).size();
    total.sides.at(side).time_ns = all_ns.at(side) / calls;
    for (const auto& [run, sum] : sums.at(side)) {
      kernel.total.series.at(side)[run] = std::log(sum.first / sum.second);
    }
  }
}

/// The average call, whatever its shape.
RowTimes pooled(const KernelTimes& kernel) {
  RowTimes all;
  for (size_t side = 0; side < all.series.size(); ++side) {
    for (const RowTimes& shape : kernel.shapes) {
      DiffRow::Side& total = all.row.sides.at(side);
      total.calls += shape.row.sides.at(side).calls;
      total.circumstances.add(shape.row.sides.at(side).circumstances.of(Aspect::kGeometry));
      for (const auto& [run, count] : shape.counts.at(side)) {
        all.series.at(side)[run] += count * std::exp(shape.series.at(side).at(run));
        all.counts.at(side)[run] += count;
      }
    }
    for (auto& [run, value] : all.series.at(side)) {
      value = std::log(value / all.counts.at(side)[run]);
    }
  }
  all.show(all.series);
  return all;
}

/// The mean disturbance of the shapes, weighed by their time.
double mean_disturbance(const KernelTimes& kernel) {
  double sum = 0;
  double weights = 0;
  for (const RowTimes& shape : kernel.shapes) {
    const double weight = shape.undisturbed_ns(0) + shape.undisturbed_ns(1);
    sum += weight * shape.disturbance;
    weights += weight;
  }
  return weights > 0 ? sum / weights : 1;
}

/// Sets the row for all shapes of a kernel from the rows of its shapes.
void sum_shapes(KernelTimes& kernel) {
  average_shapes(kernel);
  if (kernel.has_stray_geometries()) {
    kernel.total = pooled(kernel);
  }
  for (const RowTimes& shape : kernel.shapes) {
    if (kernel.total.row.definition == nullptr || shape.row.verdict != Judgement::kRemoved) {
      kernel.total.row.definition = shape.row.definition;
      kernel.total.row.backend = shape.row.backend;
    }
    for (size_t side = 0; side < shape.totals.size(); ++side) {
      add_times(kernel.total.totals.at(side), shape.totals.at(side));
    }
  }
  kernel.total.disturbance = mean_disturbance(kernel);
}

std::vector<KernelOutline> outlines_of(const TraceRuns& side) {
  std::vector<KernelOutline> outlines;
  for (const KernelRuns& kernel : side.kernels) {
    const bool has_library = !kernel.all.circumstances.of(Aspect::kLibrary).empty();
    outlines.push_back({.call = kernel.call,
                        .is_blas_routine = has_library && traits_of(kernel.call.backend).is_host,
                        .has_all_shapes = kernel.has_all_shapes});
    for (const auto& [shape, calls] : kernel.shapes) {
      const auto geometries = calls.circumstances.of(Aspect::kGeometry);
      const double threads =
          geometries.empty() ? 0
                             : std::get<Geometry>(geometries.front().value).threads().value_or(0);
      outlines.back().shapes.push_back({&shape, threads, calls.is_product});
    }
  }
  return outlines;
}

/// Aligns the two sides, and turns each pair of kernels into rows.
class KernelMeter {
 public:
  explicit KernelMeter(std::array<TraceRuns, 2>& sides)
      : sides_(sides), pairs_(align(outlines_of(sides[0]), outlines_of(sides[1]))) {
    // A kernel that lacks shapes on one side is treated so on both, or its totals would not
    // compare.
    for (const KernelPair& pair : pairs_) {
      if (const auto [before, after] = kernels_of(pair); before != nullptr && after != nullptr) {
        before->has_all_shapes = after->has_all_shapes =
            before->has_all_shapes && after->has_all_shapes;
      }
    }
    for (TraceRuns& side : sides) {
      side.add_up_kernels();
    }
  }

  std::vector<KernelTimes> measure() {
    const bool are_too_many = sides_[0].overflow.kernels || sides_[1].overflow.kernels;
    std::vector<KernelTimes> kernels;
    for (const KernelPair& pair : pairs_) {
      const auto [before, after] = kernels_of(pair);
      if (!are_too_many || (before != nullptr && sides_[0].is_large(sum_of(before->all.total))) ||
          (after != nullptr && sides_[1].is_large(sum_of(after->all.total)))) {
        kernels.push_back(measure_kernel(pair));
      }
    }
    return kernels;
  }

 private:
  /// Null where a side does not have it.
  [[nodiscard]] std::array<KernelRuns*, 2> kernels_of(const KernelPair& pair) const {
    const auto& [before, after] = pair.kernels;
    return {before ? &sides_[0].kernels[*before] : nullptr,
            after ? &sides_[1].kernels[*after] : nullptr};
  }

  [[nodiscard]] double after_ns(const RowTimes& row) const {
    return sides_[1].in_a_run(sum_of(row.totals[1]));
  }

  KernelTimes measure_kernel(const KernelPair& pair) {
    KernelTimes kernel;
    for (const KernelRuns* side : kernels_of(pair)) {
      kernel.has_all_shapes = kernel.has_all_shapes && (side == nullptr || side->has_all_shapes);
    }
    for (const Paired<ShapePlace>& places : pair.shapes) {
      RowTimes shape = measure_shape(places, kernel);
      // The calls that it seems to have gained may only have been left out of the first trace.
      const Overflow& overflow = sides_[0].overflow;
      const auto& [before, after] = shape.row.sides;
      if (after.calls > before.calls &&
          (overflow.kernels || (overflow.shapes && (!places[0] || !kernel.has_all_shapes)))) {
        kernel.uncompared_ns =
            std::max(kernel.uncompared_ns, after_ns(shape) * (1 - (before.calls / after.calls)));
      }
      if (kernel.has_all_shapes || sides_[0].is_large(sum_of(shape.totals[0])) ||
          sides_[1].is_large(sum_of(shape.totals[1]))) {
        kernel.has_other_work |= shape.row.sides[0].calls != shape.row.sides[1].calls;
        kernel.shapes.push_back(std::move(shape));
      }
    }
    if (kernel.has_all_shapes) {
      sum_shapes(kernel);
    } else {
      measure_as_whole(kernel, kernels_of(pair));
    }
    return kernel;
  }

  RowTimes measure_shape(const Paired<ShapePlace>& places, KernelTimes& kernel) {
    RowTimes measured;
    for (size_t side = 0; side < places.size(); ++side) {
      TraceRuns& trace = sides_.at(side);
      if (const std::optional<ShapePlace>& place = places.at(side)) {
        KernelRuns& owner = trace.kernels[place->kernel];
        auto& [shape, calls] = owner.shapes[place->shape];
        measured.row.shape = shape;
        measure_side(measured, side, owner.call, calls, trace.runs);
        kernel.timing = calls.is_on_host ? Timing::kHost : kernel.timing;
      } else if (!trace.overflow.kernels && (kernel.has_all_shapes || !trace.overflow.shapes)) {
        measured.row.verdict = side == 0 ? Judgement::kAdded : Judgement::kRemoved;
      } else {
        measured.left_out_side = side;
      }
    }
    measured.show(measured.series);
    return measured;
  }

  /// Sets the row for all shapes of a kernel that has too many to keep. If both sides made the same
  /// calls, their mean calls compare. Otherwise only their totals do.
  void measure_as_whole(KernelTimes& kernel, const std::array<KernelRuns*, 2>& kernels) {
    RowTimes& total = kernel.total;
    for (size_t side = 0; side < kernels.size(); ++side) {
      if (KernelRuns* own = kernels.at(side)) {
        measure_side(total, side, own->call, own->all, sides_.at(side).runs);
        total.row.sides.at(side).circumstances = {};
        kernel.timing = own->all.is_on_host ? Timing::kHost : kernel.timing;
      } else if (!sides_.at(side).overflow.kernels) {
        total.row.verdict = side == 0 ? Judgement::kAdded : Judgement::kRemoved;
      } else {
        total.left_out_side = side;
      }
    }
    total.series = std::exchange(total.means, {});
    total.disturbance = 1;  // Its calls differ by their shapes, and not because the host is busy.
    total.row.is_by_mean = true;
    total.show(total.series);
    const auto [before, after] = kernels;
    kernel.has_other_work =
        before == nullptr || after == nullptr ||
        before->all.shape_digest * sides_[1].runs != after->all.shape_digest * sides_[0].runs;
    if (kernel.has_other_work) {
      total.series = {};
      kernel.uncompared_ns = before != nullptr || sides_[0].overflow.shapes ? after_ns(total) : 0;
    }
    kernel.compared =
        static_cast<size_t>(std::ranges::count_if(kernel.shapes, &RowTimes::is_on_both_sides));
  }

  std::array<TraceRuns, 2>& sides_;
  std::vector<KernelPair> pairs_;
};

}  // namespace

void RowTimes::show(const Series& times) {
  for (size_t side = 0; side < times.size(); ++side) {
    const size_t runs = row.sides.at(side).runs = times.at(side).size();
    row.sides.at(side).time_ns =
        runs > 0 ? std::optional(std::exp(mean_of(times.at(side)))) : std::nullopt;
  }
}

bool KernelTimes::has_stray_geometries() const {
  const auto has = [this](Judgement verdict) {
    return std::ranges::any_of(shapes, [verdict](const RowTimes& shape) {
      return shape.row.verdict == verdict && shape.row.shape && !shape.row.shape->grid.empty();
    });
  };
  return has(Judgement::kAdded) && has(Judgement::kRemoved);
}

std::vector<KernelTimes> measure_kernels(std::array<TraceRuns, 2>& sides) {
  return KernelMeter(sides).measure();
}

}  // namespace kerntap::tool
