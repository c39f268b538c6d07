#include "features/findings/product_flaws.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "hardware/nvidia.hpp"
#include "hardware/products.hpp"

namespace kerntap::tool {
namespace {

/// The estimate of a product's best time is rough. So a product is reported only if it takes this
/// many times as long.
constexpr double kLeastSlowdown = 1.25;
/// The time of a tiny product depends on latencies, which no remedy here shortens.
constexpr double kLeastSavingNs = 10'000;
constexpr size_t kMostNamedSizes = 3;

/// The calls of one product. A call may take several kernels, and so several setups.
struct ProductCalls {
  Product product;  ///< Its amounts are those of all calls, until `products_in` divides them.
  std::vector<size_t> setups;
  const read::Kernel* main_kernel = nullptr;
  double calls = 0;
  double total_ns = 0;  ///< It leaves out the extra time of launches that stalled.

  [[nodiscard]] double call_ns() const { return total_ns / calls; }
  [[nodiscard]] double rate_in(double time_ns) const { return 1e9 * product.flops / time_ns; }

  /// The share of their time that would be saved if each took `mended_ns`, or 0 if that is little.
  [[nodiscard]] double share_beyond(std::optional<double> mended_ns) const {
    return mended_ns &&
                   call_ns() >= std::max(kLeastSlowdown * *mended_ns, *mended_ns + kLeastSavingNs)
               ? 1 - (*mended_ns / call_ns())
               : 0;
  }
};

Convolution convolution_in(const SetupTime& time) {
  return convolution_of(time.setup, time.is_in_convolution);
}

std::vector<ProductCalls> products_in(std::span<const SetupTime> times) {
  std::map<std::tuple<std::string_view, std::string_view, Shape>, ProductCalls> by_problem;
  for (size_t number = 0; number < times.size(); ++number) {
    const SetupTime& time = times[number];
    const std::optional<Product> product = Product::of(time.setup);
    if (!product || time.setup.kernel->kind != KERNTAP_KIND_KERNEL) {
      continue;
    }
    const auto [found, is_new] = by_problem.try_emplace(
        {product->device->name, product->operand, product->shape}, ProductCalls{*product});
    ProductCalls& calls = found->second;
    calls.setups.push_back(number);
    calls.total_ns += time.unstalled_ns();
    if (static_cast<double>(time.works.count) > calls.calls / 2) {
      calls.main_kernel = time.setup.kernel;
    }
    calls.calls += static_cast<double>(time.works.count);
    calls.product.flops += time.works.flops;
    calls.product.bytes += time.works.bytes;
  }
  std::vector<ProductCalls> all;
  for (auto& [problem, calls] : by_problem) {
    if (calls.calls > 0 && calls.total_ns > 0) {
      calls.product.flops /= calls.calls;
      calls.product.bytes /= calls.calls;
      all.push_back(std::move(calls));
    }
  }
  return all;
}

class ProductJudge {
 public:
  ProductJudge(std::vector<std::vector<Flaw>>& flaws, std::span<const SetupTime> times)
      : flaws_(flaws), times_(times) {}

  void look_at_precision(const ProductCalls& calls) {
    if (convolution_in(times_[calls.setups.front()]) != Convolution::kNone) {
      return;
    }
    const std::optional<Product> faster = calls.product.with_tf32();
    const double rate = calls.rate_in(calls.call_ns());
    // A product that beats the fp32 units is already emulated on tensor cores.
    if (!faster || rate > nvidia::peak_single_flops(*faster->device)) {
      return;
    }
    const std::optional<double> mended_ns = faster->expected_ns();
    if (const double share = calls.share_beyond(mended_ns); share > 0) {
      add(calls.setups, Finding::Fp32Products{.flops_per_second = rate, .speedup = 1 / (1 - share)},
          share);
    }
  }

  /// All misaligned products make one finding, which names the sizes that waste the most.
  void look_at_alignment(const std::vector<ProductCalls>& products) {
    struct Waste {
      Finding::MisalignedProducts::Size size;
      double wasted_ns = 0;
    };
    std::map<uint64_t, Waste> by_size;
    std::vector<std::pair<const ProductCalls*, double>> misaligned;
    for (const ProductCalls& calls : products) {
      const Product& product = calls.product;
      const std::vector<uint64_t> sizes = product.misaligned_sizes();
      // The sizes may mislead either way, because a matrix can be a view into a larger one.
      const KernelAlignment named = alignment_named_by(*calls.main_kernel, product);
      const double share = calls.share_beyond(product.aligned_ns());
      if (share == 0 || named == KernelAlignment::kFull ||
          (named == KernelAlignment::kUnknown && sizes.empty())) {
        continue;
      }
      misaligned.emplace_back(&calls, share);
      for (const uint64_t size : sizes) {
        by_size[size].size = {size, product.padded(size)};
        by_size[size].wasted_ns += share * calls.total_ns;
      }
    }
    std::vector<Waste> wastes;
    for (const auto& [size, waste] : by_size) {
      wastes.push_back(waste);
    }
    std::ranges::stable_sort(wastes, std::greater(), &Waste::wasted_ns);
    Finding::MisalignedProducts evidence;
    for (const Waste& waste : wastes) {
      if (evidence.sizes.size() < kMostNamedSizes) {
        evidence.sizes.push_back(waste.size);
      } else {
        ++evidence.other_sizes;
      }
    }
    for (const auto& [calls, share] : misaligned) {
      evidence.alignment = calls->product.alignment();
      evidence.flops_per_second = calls->rate_in(calls->call_ns());
      evidence.speedup = 1 / (1 - share);
      add(calls->setups, evidence, share);
    }
  }

  /// The trace does not hold cuDNN's settings. If any convolution used TF32, it is allowed, and
  /// cuDNN chose fp32 for the others. If only its fallbacks ran, it may have had no choice.
  void look_at_convolutions(std::span<const SetupTime> whole_run) {
    const auto has = [whole_run](Convolution kind) {
      return std::ranges::any_of(
          whole_run, [kind](const SetupTime& time) { return convolution_in(time) == kind; });
    };
    if (!has(Convolution::kFp32) || has(Convolution::kTf32)) {
      return;
    }
    for (size_t number = 0; number < times_.size(); ++number) {
      const Setup& setup = times_[number].setup;
      if (convolution_in(times_[number]) == Convolution::kNone) {
        continue;
      }
      if (const double speedup = convolution_speedup_with_tf32(*setup.device).value_or(1);
          speedup >= kLeastSlowdown) {
        flaws_[number].push_back({Finding::Fp32Convolutions{speedup},
                                  (1 - (1 / speedup)) * times_[number].mendable_share(),
                                  Flaw::Cause::kProgram});
      }
    }
  }

 private:
  void add(const std::vector<size_t>& setups, const Finding::Evidence& evidence, double share) {
    for (const size_t number : setups) {
      const SetupTime& time = times_[number];
      if (time.total_ns > 0) {
        flaws_[number].push_back(
            {evidence, share * time.unstalled_ns() / time.total_ns, Flaw::Cause::kProgram});
      }
    }
  }

  std::vector<std::vector<Flaw>>& flaws_;
  std::span<const SetupTime> times_;
};

}  // namespace

void add_product_flaws(std::vector<std::vector<Flaw>>& flaws, std::span<const SetupTime> times,
                       std::span<const SetupTime> whole_run) {
  ProductJudge judge(flaws, times);
  const std::vector<ProductCalls> products = products_in(times);
  for (const ProductCalls& calls : products) {
    judge.look_at_precision(calls);
  }
  judge.look_at_alignment(products);
  judge.look_at_convolutions(whole_run);
}

}  // namespace kerntap::tool
