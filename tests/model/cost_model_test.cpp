#include <gtest/gtest.h>

#include <kerntap/model.hpp>

#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

/// As version 1 writes it. Below m = 100 it takes 1 + m, and from there 2 mn in tiles of 10.
constexpr std::string_view kModelFile = R"({"kerntap_model": 1, "models": [{
  "kernel": "k", "precision": "f64", "device": "cpu", "batch": 1, "input": "sizes",
  "sizes": {"m": {"min": 10, "max": 1000}, "n": {"min": 1, "max": 50}},
  "pieces": [
    {"when": [{"test": "product_below", "of": "m", "value": 100}],
     "terms": {"1": 1, "m": 1}, "tiles": [1, 1, 1], "min_seconds": 0},
    {"when": [], "terms": {"mn": 2}, "tiles": [10, 1, 1], "min_seconds": 0}],
  "trend": {"terms": {"mn": 1}, "tiles": [1, 1, 1]},
  "samples": 40, "distinct_sizes": 20, "outliers": 0,
  "median_error": 0.02, "p90_error": 0.1, "low_factor": 0.5, "high_factor": 2}]})";

CostModel loaded(std::string text, std::string_view from = "", std::string_view to = "") {
  const Recorded scratch([] {});
  replace(scratch.folder() + "/model", text.replace(text.find(from), from.size(), to));
  return CostModel::load(scratch.folder() + "/model");
}

TEST(CostModel, PredictsByItsPiecesAndBeyondThemByItsTrend) {
  const KernelModel kernel = loaded(std::string(kModelFile)).kernel("k", {.precision = "f64"});
  const Prediction small = kernel.predict(uint8_t{20}, 5L);
  EXPECT_EQ(std::tuple(small.seconds, small.low, small.high, small.covered),
            std::tuple(21, 10.5, 42, true));
  EXPECT_EQ(kernel.predict(101, 3).seconds, 660);
  const Prediction large = kernel.predict(16'000, 1);
  EXPECT_EQ(std::tuple(large.seconds, large.high, large.covered),
            std::tuple(32'000, 128'000, false));
  EXPECT_THROW(std::ignore = kernel.predict(-1, 1), ModelError);
  EXPECT_THROW(std::ignore = kernel.predict(20), ModelError);
}

TEST(CostModel, ARefusalNamesWhatThereIsToChoose) {
  const CostModel costs =
      loaded(std::string(kModelFile), R"("f64", "device": "cpu")", R"("", "device": "")");
  const auto refusal = [&costs](std::string_view name, const ModelChoice& choice) -> std::string {
    try {
      return costs.kernel(name, choice).name();
    } catch (const ModelError& error) {
      return error.what();
    }
  };
  EXPECT_EQ(refusal("j", {}), "there is no model of j; there are: k");
  EXPECT_EQ(refusal("k", {.precision = "f32"}),
            "k has no such model; choose a precision, device or batch from: one of unknown "
            "precision and device");
}

TEST(CostModel, ADamagedOrNewerFileIsRefused) {
  for (const auto& [from, to] : std::initializer_list<std::pair<const char*, const char*>>{
           {"model\": 1", "model\": 2"},
           {"}]}", ""},
           {"\"mn\": 2", "\"mx\": 2"},
           {"[10, 1, 1]", "[0, 1, 1]"},
           {"\"max\": 50", "\"max\": 0"},
           {"\"low_factor\": 0.5", "\"low_factor\": -1"},
           {"\"when\": []", R"("when": [{"test": "multiple_of", "of": "m", "value": 2}])"}}) {
    EXPECT_THROW(loaded(std::string(kModelFile), from, to), ModelError) << to;
  }
}

}  // namespace
}  // namespace kerntap::test
