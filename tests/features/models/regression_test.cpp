#include "features/models/regression.hpp"

#include <gtest/gtest.h>

#include "features/models/formula_search.hpp"
#include "features/models/sample_sizes.hpp"

namespace kerntap::tool {
namespace {

/// Sixty sizes from 8 to about 7,000, in no order.
template <typename Seconds>
Points points_of(Seconds seconds) {
  Points points;
  for (int index = 0; index < 60; ++index) {
    const double m = std::round(8 * std::pow(1.122, index * 37 % 60));
    points.push_back({{m, 1, 1}, seconds(m)});
  }
  return points;
}

double parabola(double m) {
  return 3e-6 + (2e-9 * m * m);
}

TEST(Regression, RecoversCoefficientsDespiteWildTimes) {
  Points points = points_of(parabola);
  points[7].seconds *= 500;
  points[31].seconds *= 500;
  const auto terms = fit_form(points, {.terms = {{0, 0, 0}, {2, 0, 0}}}).polynomial.terms;
  ASSERT_EQ(terms.size(), 2);
  EXPECT_NEAR(terms[0].seconds / 3e-6, 1, 0.01);
  EXPECT_NEAR(terms[1].seconds / 2e-9, 1, 0.01);
}

TEST(Regression, TermsAreNegativeOnlyIfTheFormAllowsIt) {
  const Points points = points_of([](double m) { return 1e-6 * (m - 4); });
  Form form{.terms = {{0, 0, 0}, {1, 0, 0}}};
  const auto positive = fit_form(points, form).polynomial.terms;
  ASSERT_EQ(positive.size(), 1);
  EXPECT_GT(positive[0].seconds, 0);
  form.allows_negative = true;
  EXPECT_NEAR(fit_form(points, form).polynomial.terms.at(0).seconds, -4e-6, 1e-8);
}

TEST(FormulaSearch, SplitsAtAStepAndNowhereElse) {
  const SearchSpace space{.variables = {1, 0, 0}};
  EXPECT_EQ(search_formula(points_of(parabola), space).pieces.size(), 1);
  const auto stepped = [](double m) { return parabola(m) * (m < 500 ? 1 : 3); };
  const model::Formula formula = search_formula(points_of(stepped), space);
  EXPECT_EQ(formula.pieces.size(), 2);
  for (const double m : {20, 400, 600, 5000}) {
    EXPECT_NEAR(formula.at({m, 1, 1}) / stepped(m), 1, 0.02) << m;
  }
}

TEST(SampleSizes, ASizeThatIsProportionalToAnotherIsNoVariable) {
  std::vector<Sample> samples;
  for (const double m : {10, 20, 40, 80}) {
    samples.push_back({{m, 2 * m, 64}, 1});
  }
  EXPECT_EQ(SampleSizes(samples).shortfall().value_or(Shortfall()).kind, Shortfall::Kind::kTooFew);
  samples.push_back({{160, 320, 64}, 1});
  const SampleSizes sizes(samples);
  EXPECT_FALSE(sizes.shortfall());
  EXPECT_TRUE(sizes.domain().axes[0].is_free());
  EXPECT_EQ(sizes.domain().axes[1].follows, 0);
  EXPECT_FALSE(sizes.domain().axes[2].is_free());
}

}  // namespace
}  // namespace kerntap::tool
