// `kerntap model fit` and `kerntap model predict`.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "cli/commands.hpp"
#include "cli/options/filters.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/options/samples.hpp"
#include "cli/support/output.hpp"
#include "cli/support/output_file.hpp"
#include "cli/support/suggestions.hpp"
#include "features/models/models.hpp"
#include "output/text.hpp"
#include "query/similar_names.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

struct FitOptions {
  std::vector<std::string> inputs;
  std::string output;
  SampleOptions samples;
  Style style;
};

struct PredictOptions {
  std::string model;
  std::string kernel;
  std::array<std::optional<uint64_t>, 3> sizes;
  VariantOptions variant;
  Style style;
};

/// The one kernel that `given` stands for. If none is even similar, it returns `given`, so that the
/// model refuses it with a list of its kernels.
std::string full_name(const std::set<std::string>& kernels, const ModelNames& names,
                      const std::string& given) {
  constexpr size_t kMostListed = 10;
  const std::vector<std::string> matches = names.matching(given);
  if (matches.size() == 1) {
    return matches.front();
  }
  if (!matches.empty()) {
    std::vector<std::string> listed;
    for (size_t index = 0; index < matches.size() && index <= kMostListed; ++index) {
      listed.push_back(index < kMostListed ? shell_quote(names.of(matches[index])) : "…");
    }
    throw Failure(fmt::format("{} matches {} kernels; choose one of: {}", given, matches.size(),
                              fmt::join(listed, ", ")));
  }
  std::set<std::string> bare_names;
  std::ranges::transform(kernels, std::inserter(bare_names, bare_names.end()), bare_name);
  bare_names.erase(given);
  if (const std::string hint = suggestion(given, bare_names, ""); !hint.empty()) {
    throw Failure(fmt::format("there is no model of {}; {}", given, hint));
  }
  return given;
}

int model_fit(const FitOptions& options) {
  OutputFile file(options.output, OutputFile::Readers::kUsual);
  const std::vector<ModelFit> fits =
      fit_models(read_samples(options.inputs, options.samples, options.output));
  const std::optional<std::string> text = model_file_text(fits);
  if (text) {
    file.write(*text);
    file.finish();
  }
  print_document(fits_document(fits), options.style);
  tell(shortfalls_text(fits));
  if (!text) {
    const bool is_filtered = options.samples.last || options.samples.criteria != Criteria();
    const char* no_samples =
        is_filtered ? "the filters leave no samples" : "the input has no samples";
    throw Failure(fmt::format("{} was not written: {}", options.output,
                              fits.empty() ? no_samples : "no kernel has enough samples"));
  }
  return 0;
}

int model_predict(const PredictOptions& options) {
  const CostModel costs = CostModel::load(options.model);
  std::set<std::string> kernels;
  std::ranges::transform(costs.kernels(), std::inserter(kernels, kernels.end()),
                         &KernelModel::name);
  const ModelNames names(kernels);
  const KernelModel& kernel =
      costs.kernel(full_name(kernels, names, options.kernel), options.variant.choice());
  const auto size = [&options](size_t axis) {
    const std::optional<uint64_t>& given = options.sizes.at(axis);
    return given ? ModelSize(*given) : ModelSize();
  };
  const Prediction prediction = kernel.predict(size(0), size(1), size(2));
  print_document(prediction_document(kernel, prediction, names), options.style);
  if (!prediction.covered) {
    tell(
        fmt::format("warning: this is outside the sizes that the model covers ({}), so it is "
                    "extrapolated; record sizes near it, and fit again",
                    kernel.coverage()));
  }
  return 0;
}

}  // namespace

Action define_model_fit(CLI::App& command) {
  const auto stored = std::make_shared<FitOptions>();
  FitOptions& options = *stored;
  command.add_option("INPUT", options.inputs,
                     "Traces and sample tables; the latest trace by default");
  command.add_option("-o,--output", options.output, "The model file to write")
      ->type_name("MODEL")
      ->required();
  add_sample_options(command, options.samples);
  add_filters(*command.add_option_group("Filters"), options.samples.criteria, options.samples.last);
  add_format(command, options.style.format);
  return [stored] { return model_fit(*stored); };
}

Action define_model_predict(CLI::App& command) {
  const auto stored = std::make_shared<PredictOptions>();
  PredictOptions& options = *stored;
  command.add_option("MODEL", options.model, "The file that `model fit` wrote")->required();
  command.add_option("KERNEL", options.kernel, "The kernel, routine or work")->required();
  add_quantity(command, "M", options.sizes[0], parse_count,
               "The first size; or bytes, threads or flops, if the model is of those")
      ->required();
  add_quantity(command, "N", options.sizes[1], parse_count, "The second");
  add_quantity(command, "K", options.sizes[2], parse_count, "The third");
  add_variant_options(command, options.variant);
  add_quantity(command, "--batch", options.variant.batch, parse_count, "Only this batch size")
      ->type_name("N");
  add_format(command, options.style.format);
  return [stored] { return model_predict(*stored); };
}

}  // namespace kerntap::tool
