#include "read/symbols/variants.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "read/symbols/numba_symbol.hpp"
#include "read/trace.hpp"

namespace kerntap::read {
namespace {

/// One rank in one run. All copies of a program are taken to have the same kernels.
using ProgramCopy = std::pair<size_t, std::optional<uint32_t>>;

/// The catalogs' entries for one symbol, in the order in which each copy recorded them.
using Namesakes = std::map<ProgramCopy, std::vector<const Kernel*>>;

class VariantList {
 public:
  /// A source may hold a rank's number or a random word, and then one kernel has another code in
  /// each copy of the program. So where a copy has as many new codes as it lacks known variants,
  /// the new ones stand for those, in order.
  void add(const std::vector<const Kernel*>& kernels) {
    std::vector<std::string_view> fresh;
    std::set<std::string_view> present;
    for (const Kernel* kernel : kernels) {
      const auto known = variant_of_.find(kernel->code);
      const bool is_known = known != variant_of_.end();
      if (present.insert(is_known ? known->second : kernel->code).second && !is_known) {
        fresh.emplace_back(kernel->code);
      }
    }
    if (fresh.empty()) {
      return;
    }
    const bool replaces = present.size() == variants_.size();
    auto absent = variants_.begin();
    for (const std::string_view code : fresh) {
      if (replaces) {
        absent = std::find_if_not(absent, variants_.end(),
                                  [&present](auto variant) { return present.contains(variant); });
      }
      variant_of_[code] = replaces ? *absent++ : variants_.emplace_back(code);
    }
  }

  [[nodiscard]] std::string_view variant_of(const Kernel& kernel) const {
    return variants_.size() > 1 ? variant_of_.at(kernel.code) : std::string_view();
  }

 private:
  std::vector<std::string_view> variants_;
  std::unordered_map<std::string_view, std::string_view> variant_of_;  ///< By code.
};

void name_variants_of(const Namesakes& namesakes) {
  // The copies with the most codes go first, since they show which codes are different kernels.
  std::multimap<size_t, const std::vector<const Kernel*>*, std::greater<>> by_codes;
  for (const auto& [copy, kernels] : namesakes) {
    std::set<std::string_view> codes;
    for (const Kernel* kernel : kernels) {
      codes.insert(kernel->code);
    }
    by_codes.emplace(codes.size(), &kernels);
  }
  VariantList list;
  for (const auto& [codes, kernels] : by_codes) {
    list.add(*kernels);
  }
  for (const auto& [copy, kernels] : namesakes) {
    for (const Kernel* kernel : kernels) {
      kernel->variant = list.variant_of(*kernel);
    }
  }
}

}  // namespace

void name_variants(const Trace& trace) {
  std::array<std::unordered_map<std::string_view, Namesakes>, kBackendNames.size()> by_symbol;
  for (const auto& process : trace.processes()) {
    const ProgramCopy copy(trace.run_of(*process), process->rank());
    for (const auto& [id, kernel] : process->catalog().kernels()) {
      if (!kernel.code.empty()) {
        // Closures that Numba compiles from one function differ only in the tags of their symbols,
        // which their name leaves out.
        const std::string& shared = read_numba_symbol(kernel.symbol) ? kernel.name : kernel.symbol;
        by_symbol.at(kernel.backend)[shared][copy].push_back(&kernel);
      }
    }
  }
  for (const auto& of_backend : by_symbol) {
    for (const auto& [symbol, namesakes] : of_backend) {
      name_variants_of(namesakes);
    }
  }
}

}  // namespace kerntap::read
