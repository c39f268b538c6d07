// The geometry and arguments of a fused launch on CUDA and OpenCL.
#include <algorithm>
#include <bit>

#include "array/code/lowering.hpp"
#include "array/gpu/gpu_source.hpp"
#include "array/target.hpp"
#include "compute/device_state.hpp"

namespace kerntap::fusion {
namespace {

/// Below this, a reduction's threads would spend more on merging than on their own elements.
constexpr int64_t kElementsOfThread = 16;

/// Several rounds of a full GPU, so that the last to end leaves few units idle.
constexpr int64_t kGroupsOfUnit = 32;

constexpr int64_t kWarp = 32;

int64_t power_of_two(int64_t least, int64_t most) {
  return std::min(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least))), most);
}

int64_t team_for(const Slabs& slabs) {
  const int64_t room =
      slabs.inner == 1 ? kGroupThreads : kGroupThreads / power_of_two(slabs.inner, kWarp);
  // Threads that would have no result of their own join in too.
  const int64_t spare = kGroupThreads / power_of_two(slabs.results(), kGroupThreads);
  return power_of_two(std::max(divide_up(slabs.length, kElementsOfThread), spare), room);
}

int64_t groups_for(const Slabs& slabs) {
  return divide_up(slabs.results(), kGroupThreads / team_for(slabs));
}

class GpuKernel final : public FusedKernel {
 public:
  GpuKernel(Kernel kernel, int64_t lanes) : kernel_(std::move(kernel)), lanes_(lanes) {}

  void launch(const Job& job, Outputs outputs, std::vector<Event> after) override {
    const Layout& layout = job.layout;
    arguments_.clear();
    add_data_arguments(job, outputs, arguments_);
    if (!layout.is_dense) {
      add_words(std::span(layout.sizes).first(layout.rank));
    }
    for (const Access& input : job.inputs) {
      if (!input.is_dense) {
        add_words({&input.offset, 1});
        add_words(std::span(input.strides).first(layout.rank));
      }
    }
    // A vector cannot span two rows.
    const bool has_vectors = lanes_ > 1 && (layout.rank == 1 || layout.row_length() % lanes_ == 0);
    const int64_t groups = job.formula.reduction != nullptr ? add_fold(job, has_vectors)
                                                            : add_map(layout, has_vectors);
    std::ignore = kernel_.launch_list(
        {.grid = {groups}, .block = {kGroupThreads}, .after = std::move(after), .timed = false},
        arguments_);
  }

 private:
  void add_words(std::span<const int64_t> words) {
    for (const int64_t& word : words) {
      arguments_.push_back(compute::argument_of(word));
    }
  }

  template <typename Counts>
  void add_counts(const Counts& counts) {
    const auto words = std::bit_cast<std::array<int64_t, sizeof counts / sizeof(int64_t)>>(counts);
    std::ranges::copy(words, counts_.begin());
    add_words(std::span(counts_).first(words.size()));
  }

  // These return the number of groups.

  int64_t add_map(const Layout& layout, bool has_vectors) {
    const MapCounts counts{layout.count, has_vectors ? layout.count / lanes_ : 0};
    add_counts(counts);
    if (!layout.across) {
      return divide_up(counts.count - (counts.vectors * (lanes_ - 1)), kGroupThreads);
    }
    return kStackedTiles * count_tiles(layout, *layout.across, kStackedTiles * kTileRows,
                                       kTileThreads * (has_vectors ? lanes_ : 1));
  }

  int64_t add_fold(const Job& job, bool has_vectors) {
    const Slabs& slabs = job.slabs;
    const bool is_in_step = slabs.inner == 1 && (slabs.outer == 1 || slabs.length % lanes_ == 0);
    add_counts(FoldCounts{.results = slabs.results(),
                          .length = slabs.length,
                          .inner = slabs.inner,
                          .vectors = has_vectors && is_in_step ? slabs.length / lanes_ : 0,
                          .parts = job.parts,
                          .team = team_for(slabs)});
    const DType type = divisor_type(job.formula);
    divisor_ = bytes_of(slabs.divisor, type, "mean");
    arguments_.push_back(value_argument(type, divisor_.data()));
    return groups_for(slabs) * job.parts;
  }

  Kernel kernel_;
  int64_t lanes_;  ///< The elements of a thread that takes vectors.
  std::vector<compute::Argument> arguments_;
  std::array<int64_t, sizeof(FoldCounts) / sizeof(int64_t)> counts_{};
  Bytes divisor_{};
};

class GpuTarget final : public Target {
 public:
  explicit GpuTarget(compute::DeviceState& device) : device_(device) {}

  [[nodiscard]] int64_t parts_for(const Job& job) const override {
    const int64_t wanted = static_cast<int64_t>(device_.info.compute_units) * kGroupsOfUnit;
    const int64_t worthwhile = job.slabs.length / (team_for(job.slabs) * kElementsOfThread);
    return std::max<int64_t>(std::min(wanted / groups_for(job.slabs), worthwhile), 1);
  }

  void append_key(const Job& job, std::string& key) const override {
    if (!job.layout.is_dense) {
      key += static_cast<char>(job.layout.rank);
      key += static_cast<char>(job.layout.across.value_or(Shape::kMaxRank));
      for (const Access& input : job.inputs) {
        key += input.is_dense ? 'd' : 's';
      }
    }
  }

  [[nodiscard]] std::string source(const Job& job, const std::string& name) const override {
    return gpu_source(job, name);
  }

  std::unique_ptr<FusedKernel> compile(const Job& job, const std::string& name) override {
    const Program program = device_.programs.get(source(job, name), options(job.formula));
    return std::make_unique<GpuKernel>(program.kernel(name),
                                       vector_length(job.formula) * vectors_of_thread(job));
  }

 private:
  /// By default each operation rounds once and correctly, so a result does not depend on the device
  /// or the cuts.
  [[nodiscard]] const char* options(const Formula& formula) const {
    if (device_.info.backend == Backend::kCuda) {
      return formula.uses_fma ? "-w" : "--fmad=false -w";
    }
    return device_.info.has_exact_division ? "-cl-fp32-correctly-rounded-divide-sqrt -w" : "-w";
  }

  compute::DeviceState& device_;
};

}  // namespace

std::unique_ptr<Target> make_gpu_target(compute::DeviceState& device) {
  return std::make_unique<GpuTarget>(device);
}

}  // namespace kerntap::fusion
