// Turns samples into those of PaStiX's kernels, fits PaStiX's own formulas to them, and writes its
// coefficient file and its sample file.
#include "read/tables/pastix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "features/models/formula_search.hpp"
#include "features/models/models.hpp"
#include "output/text.hpp"
#include "read/support/folded.hpp"

namespace kerntap::tool {
namespace {

namespace pastix = read::pastix;

constexpr auto kFamilies =
    std::to_array<std::string_view>({"gemm", "trsm", "getrf", "hetrf", "potrf", "sytrf"});

constexpr size_t kMaxTitleColumns = 60;

/// The place of a name in a list, or the list's size if it is not there.
size_t number_of(std::span<const std::string_view> names, std::string_view name) {
  return static_cast<size_t>(std::ranges::find(names, name) - names.begin());
}

bool is_family(std::string_view name) {
  return std::ranges::count(kFamilies, name) > 0;
}

/// Whether it is PaStiX's own name for a kernel that has a formula.
bool is_own_kernel(std::string_view name) {
  const bool has_form = name.ends_with("trf") || name.starts_with("gemm") ||
                        name.starts_with("trsmcblk") || name.starts_with("trsmblok");
  return has_form && std::ranges::count(pastix::kKernelNames, name) > 0;
}

/// The kernels of PaStiX that a family stands for. A sample file gives its samples to the first.
std::vector<std::string_view> pastix_kernels(std::string_view family) {
  if (family == "gemm") {
    return {"gemmcblk2d2d", "gemmcblk1d1d", "gemmcblk1d2d", "gemmblok2d2d"};
  }
  if (family == "trsm") {
    return {"trsmcblk2d", "trsmcblk1d", "trsmblok2d"};
  }
  return family == "potrf" ? std::vector<std::string_view>{"potrf", "pxtrf"} : std::vector{family};
}

/// Renames a subject to its family or to PaStiX's own name for it, and sets its precision. The name
/// is empty if PaStiX has no such kernel.
model::Subject classified(model::Subject subject) {
  std::string name = read::folded(subject.kernel);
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

/// The terms of PaStiX's formula, in the order of its coefficients.
std::vector<model::Powers> terms_of(std::string_view family) {
  if (family.ends_with("trf")) {
    return {{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {3, 0, 0}};
  }
  if (family.starts_with("trsm")) {
    return {{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {0, 2, 0}, {1, 1, 0}, {1, 2, 0}};
  }
  return {{0, 0, 0}, {0, 0, 1}, {0, 1, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}};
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

std::vector<PastixFit> fit_pastix(const SampleGroups& samples) {
  std::vector<PastixFit> fits;
  for (const auto& [key, group] : samples) {
    const SampleSizes sizes(group.samples);
    PastixFit& fit = fits.emplace_back(PastixFit{describe_samples(key, group, sizes)});
    if (fit.shortfall) {
      continue;
    }
    const std::vector<model::Powers> form = terms_of(key.subject.kernel);
    const std::vector<model::Term> terms = fit_fixed_form(sizes.points(), form).polynomial.terms;
    for (const model::Powers& powers : form) {
      const auto term = std::ranges::find(terms, powers, &model::Term::powers);
      fit.coefficients.push_back(term != terms.end() ? term->seconds : 0);
      for (size_t axis = 0; axis < powers.size(); ++axis) {
        fit.is_narrow |= powers.at(axis) > 0 && !fit.entry.domain.axes.at(axis).is_free();
      }
    }
  }
  return fits;
}

std::string pastix_coefficients(const std::vector<PastixFit>& fits) {
  // A fit to a kernel's own samples wins over one to those of its family.
  std::map<std::pair<size_t, size_t>, const PastixFit*> rows;
  for (const PastixFit& fit : fits) {
    const model::Subject& subject = fit.entry.subject;
    for (const std::string_view kernel : pastix_kernels(subject.kernel)) {
      const std::pair key(number_of(pastix::kPrecisionNames, subject.precision),
                          number_of(pastix::kKernelNames, kernel));
      if (!fit.shortfall && (kernel == subject.kernel || !rows.contains(key))) {
        rows[key] = &fit;
      }
    }
  }
  const std::string& device = fits.front().entry.subject.device;
  std::string out = fmt::format(
      "# Seconds as polynomials of the sizes, fitted by kerntap.\n"
      "# After the model's name, each line is precision;kernel;a0;a1;...\n"
      "kerntap{}{}\n",
      device.empty() ? "" : " ", elide_end(printable(device), kMaxTitleColumns));
  for (const auto& [key, fit] : rows) {
    out += fmt::format("{};{};{:.9e}\n", key.first, pastix::kKernelNames.at(key.second),
                       fmt::join(fit->coefficients, ";"));
  }
  return out;
}

std::string pastix_sample_file(const SampleGroups& samples) {
  constexpr std::array<std::string_view, 4> kWords = {"single real", "double real",
                                                      "single complex", "double complex"};
  const auto& [first_key, first_group] = *samples.begin();
  const size_t precision = number_of(pastix::kPrecisionNames, first_key.subject.precision);
  std::string out = fmt::format("# {} Model data\n# Precision: {} - {} - {}\nKernel;M;N;K;Time\n",
                                first_group.on_cpu ? "CPU" : "GPU", precision,
                                pastix::kPrecisionLetters.at(precision), kWords.at(precision));
  for (const auto& [key, group] : samples) {
    const size_t id = number_of(pastix::kKernelNames, pastix_kernels(key.subject.kernel).front());
    for (const Sample& sample : group.samples) {
      out += fmt::format("{};{:.0f};{:e}\n", id, fmt::join(sample.sizes, ";"), sample.seconds);
    }
  }
  return out;
}

}  // namespace kerntap::tool
