#include "features/models/pastix_models.hpp"

#include <algorithm>
#include <set>

#include "features/models/formula_search.hpp"
#include "read/support/folded.hpp"
#include "read/tables/pastix.hpp"

namespace kerntap::tool {
namespace {

namespace pastix = read::pastix;

constexpr auto kFamilies =
    std::to_array<std::string_view>({"gemm", "trsm", "getrf", "hetrf", "potrf", "sytrf"});

bool is_own_kernel(std::string_view name) {
  const bool has_form = name.ends_with("trf") || name.starts_with("gemm") ||
                        name.starts_with("trsmcblk") || name.starts_with("trsmblok");
  return has_form && std::ranges::find(pastix::kKernelNames, name) != pastix::kKernelNames.end();
}

/// Renames a subject to its family or to PaStiX's own name for it, and sets its precision. The name
/// is empty if PaStiX has no such kernel.
model::Subject classified(model::Subject subject) {
  std::string name = read::folded(subject.kernel);
  const auto is_family = [](std::string_view word) {
    return std::ranges::find(kFamilies, word) != kFamilies.end();
  };
  const bool is_cublas = name.starts_with("cublas");
  if (is_cublas) {
    name = name.substr(0, name.find('_')).erase(0, std::string_view("cublas").size());
  }
  if (is_cublas && !subject.precision.empty() &&
      (name.find("gemm") != std::string::npos || name.ends_with("matmul"))) {
    name = "gemm";
  } else if (!name.empty() && is_family(name.substr(1))) {
    subject.precision = pastix::precision_named(name.substr(0, 1));
    name.erase(0, 1);
  }
  subject.kernel = is_family(name) || is_own_kernel(name) ? name : "";
  return subject;
}

/// PaStiX gives a factorization's order as M, and a solve's triangle as N.
std::optional<model::Sizes> pastix_sizes(std::string_view family, const model::Sizes& sizes) {
  const auto [m, n, k] = sizes;
  if (family.ends_with("trf")) {
    return m == n || m == 0 || n == 0 ? std::optional(model::Sizes{std::max(m, n)}) : std::nullopt;
  }
  if (family == "trsm") {
    return k == m ? model::Sizes{n, m} : model::Sizes{m, n};
  }
  return sizes;
}

Form form_of(std::string_view family) {
  if (family.ends_with("trf")) {
    return {.terms = {{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {3, 0, 0}}};
  }
  if (family.starts_with("trsm")) {
    return {.terms = {{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {0, 2, 0}, {1, 1, 0}, {1, 2, 0}}};
  }
  return {
      .terms = {
          {0, 0, 0}, {0, 0, 1}, {0, 1, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}}};
}

/// Takes the libraries out of the devices' names, since one file covers both BLAS and LAPACK. If a
/// routine has samples from two libraries, the names stay as they are.
SampleGroups without_libraries(SampleGroups groups) {
  std::set<SampleKey> keys;
  const auto bare = [](SampleKey key) {
    key.subject.device = key.subject.device.substr(0, key.subject.device.rfind(kWithLibrary));
    return key;
  };
  if (!std::ranges::all_of(
          groups, [&](const auto& group) { return keys.insert(bare(group.first)).second; })) {
    return groups;
  }
  SampleGroups renamed;
  for (auto& [key, group] : groups) {
    renamed[bare(key)] = std::move(group);
  }
  return renamed;
}

}  // namespace

SampleGroups pastix_samples(const SampleGroups& groups, const ModelChoice& choice) {
  SampleGroups chosen;
  for (const auto& [key, group] : groups) {
    model::Subject subject = classified(key.subject);
    subject.precision = subject.precision.empty() ? choice.precision : subject.precision;
    if (subject.kernel.empty() || key.input != model::Input::kSizes || subject.batch != 1 ||
        !subject.fits(choice) ||
        (!subject.precision.empty() &&
         std::ranges::count(pastix::kPrecisionNames, subject.precision) == 0)) {
      continue;
    }
    SampleGroup own = group;
    own.samples.clear();
    for (const Sample& sample : group.samples) {
      if (const auto sizes = pastix_sizes(subject.kernel, sample.sizes)) {
        own.samples.push_back({*sizes, sample.seconds});
      } else {
        ++own.unused.unsized;
      }
    }
    chosen[{subject}].take_in(own);
  }
  return without_libraries(std::move(chosen));
}

std::vector<std::string_view> pastix_kernels(std::string_view family) {
  if (family == "gemm") {
    return {"gemmcblk2d2d", "gemmcblk1d1d", "gemmcblk1d2d", "gemmblok2d2d"};
  }
  if (family == "trsm") {
    return {"trsmcblk2d", "trsmcblk1d", "trsmblok2d"};
  }
  return family == "potrf" ? std::vector<std::string_view>{"potrf", "pxtrf"} : std::vector{family};
}

std::vector<PastixFit> fit_pastix(const SampleGroups& samples) {
  std::vector<PastixFit> fits;
  for (const auto& [key, group] : samples) {
    const SampleSizes sizes(group.samples);
    PastixFit& fit = fits.emplace_back(PastixFit{describe_samples(key, group, sizes)});
    if (fit.shortfall) {
      continue;
    }
    const Form form = form_of(key.subject.kernel);
    const std::vector<model::Term> terms = fit_fixed_form(sizes.points(), form).polynomial.terms;
    for (const model::Powers& powers : form.terms) {
      const auto term = std::ranges::find(terms, powers, &model::Term::powers);
      fit.coefficients.push_back(term != terms.end() ? term->seconds : 0);
      for (size_t axis = 0; axis < powers.size(); ++axis) {
        fit.is_narrow |= powers.at(axis) > 0 && !fit.entry.domain.axes.at(axis).is_free();
      }
    }
  }
  return fits;
}

}  // namespace kerntap::tool
