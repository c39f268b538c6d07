// Implements kerntap/model.hpp.
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <unordered_map>

#include "kerntap/model.hpp"
#include "model/entry.hpp"

namespace kerntap {
namespace {

using model::Axis;
using model::Entry;

constexpr size_t kMaxFileBytes = size_t{64} << 20;
constexpr size_t kMaxListed = 10;

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::string block(size_t{1} << 16, '\0'); file && text.size() <= kMaxFileBytes;) {
    file.read(block.data(), std::ssize(block));
    text.append(block, 0, static_cast<size_t>(file.gcount()));
  }
  if (text.size() > kMaxFileBytes) {
    throw ModelError("not a model file: it is larger than 64 MiB");
  }
  if (!file.eof()) {
    throw ModelError(std::string("cannot read the model: ") + std::strerror(errno));
  }
  return text;
}

/// It must not be inlined. `predict` is flattened, and with all of fmt inside it would take minutes
/// to compile.
[[noreturn, gnu::cold, gnu::noinline]] void refuse_size(const Entry& entry, size_t axis,
                                                        const char* fault) {
  throw ModelError(fmt::format("{}: {} is {}; its model covers {}", entry.subject.kernel,
                               entry.size_name(axis), fault, entry.coverage()));
}

/// Fills in the sizes that were not given, which are NaN.
model::Sizes completed(const Entry& entry, model::Sizes sizes) {
  const std::array<Axis, 3>& axes = entry.domain.axes;
  // If the kernel has no m, as daxpy has none, then a single size stands for its n or k.
  if (!axes[0].is_used() && std::isnan(sizes[1]) && std::isnan(sizes[2])) {
    std::swap(sizes[0], sizes[axes[1].is_used() ? 1 : 2]);
  }
  // PaStiX gives a factorization's order, and then two zeros.
  const bool has_only_order = sizes[1] == 0 && sizes[2] == 0;
  for (size_t index = 0; index < sizes.size(); ++index) {
    const Axis& axis = axes[index];
    double& size = sizes[index];
    if (size > 0) {
      continue;
    }
    if (size < 0) {
      refuse_size(entry, index, "negative");
    }
    if (axis.follows && (std::isnan(size) || has_only_order)) {
      size = std::round(sizes[*axis.follows] * std::sqrt(axis.min_ratio * axis.max_ratio));
    } else if (std::isnan(size) && axis.is_free()) {
      refuse_size(entry, index, "missing");
    } else if (std::isnan(size)) {
      size = axis.min;
    }
  }
  return sizes;
}

std::string listed(std::vector<std::string> items) {
  if (const size_t count = items.size(); count > kMaxListed) {
    items.resize(kMaxListed);
    items.push_back(fmt::format("and {} more", count - kMaxListed));
  }
  return items.empty() ? "none" : fmt::to_string(fmt::join(items, "; "));
}

}  // namespace

[[gnu::flatten]] Prediction KernelModel::predict(ModelSize m, ModelSize n, ModelSize k) const {
  return entry_->predict(completed(*entry_, {m.size_, n.size_, k.size_}));
}

const std::string& KernelModel::name() const {
  return entry_->subject.kernel;
}

const std::string& KernelModel::precision() const {
  return entry_->subject.precision;
}

const std::string& KernelModel::device() const {
  return entry_->subject.device;
}

uint64_t KernelModel::batch() const {
  return entry_->subject.batch;
}

std::string_view KernelModel::input() const {
  return name_of(entry_->input);
}

std::string KernelModel::coverage() const {
  return entry_->coverage();
}

uint64_t KernelModel::samples() const {
  return entry_->samples;
}

double KernelModel::held_out_error() const {
  return entry_->held_out.median_error;
}

struct CostModel::Contents {
  std::vector<KernelModel> all;
  std::unordered_map<std::string_view, std::vector<const KernelModel*>> by_name;

  [[noreturn, gnu::cold]] void refuse_name(std::string_view name) const {
    std::vector<std::string> names;
    for (const KernelModel& one : all) {
      if (by_name.at(one.name()).front() == &one) {
        names.push_back(one.name());
      }
    }
    std::ranges::stable_partition(
        names, [name](const std::string& one) { return one.find(name) != std::string::npos; });
    throw ModelError(fmt::format("there is no model of {}; there are: {}", name, listed(names)));
  }

  [[noreturn, gnu::cold]] void refuse_choice(std::string_view name, bool fits_several) const {
    std::vector<std::string> variants;
    for (const KernelModel* one : by_name.at(name)) {
      const std::string variant = one->entry_->subject.variant();
      variants.push_back(variant.empty() ? "one of unknown precision and device" : variant);
    }
    throw ModelError(fmt::format("{} has {}; choose a precision, device or batch from: {}", name,
                                 fits_several ? "several models" : "no such model",
                                 listed(variants)));
  }
};

CostModel CostModel::load(const std::filesystem::path& path) {
  auto contents = std::make_shared<Contents>();
  try {
    for (Entry& entry : model::parse_file(contents_of(path))) {
      contents->all.push_back(KernelModel(std::make_shared<const Entry>(std::move(entry))));
    }
  } catch (const ModelError& error) {
    throw ModelError(path.string() + ": " + error.what());
  }
  for (const KernelModel& one : contents->all) {
    contents->by_name[one.name()].push_back(&one);
  }
  return CostModel(std::move(contents));
}

const KernelModel& CostModel::kernel(std::string_view name, const ModelChoice& choice) const {
  const auto named = contents_->by_name.find(name);
  if (named == contents_->by_name.end()) {
    contents_->refuse_name(name);
  }
  // A device's whole name wins over those of which it is a part.
  const auto is_exact = [&choice](const KernelModel* one) {
    return !choice.device.empty() && one->device() == choice.device &&
           one->entry_->subject.fits(choice);
  };
  const bool any_exact = std::ranges::any_of(named->second, is_exact);
  const KernelModel* chosen = nullptr;
  for (const KernelModel* one : named->second) {
    if (any_exact ? is_exact(one) : one->entry_->subject.fits(choice)) {
      if (chosen != nullptr) {
        contents_->refuse_choice(name, true);
      }
      chosen = one;
    }
  }
  if (chosen == nullptr) {
    contents_->refuse_choice(name, false);
  }
  return *chosen;
}

std::span<const KernelModel> CostModel::kernels() const {
  return contents_->all;
}

}  // namespace kerntap
