#include "taps/common/fact_list.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace kerntap::taps {
namespace {

FactList numbered(uint64_t count) {
  FactList facts;
  for (uint64_t value = 0; value < count; ++value) {
    facts.add(KERNTAP_FACT_BYTES, value);
  }
  return facts;
}

std::vector<uint64_t> values_of(const FactList& facts) {
  std::vector<uint64_t> values;
  for (const kerntap_fact& fact : std::span(facts.data(), facts.size())) {
    values.push_back(fact.value);
  }
  return values;
}

TEST(FactList, KeepsAnyNumberOfFactsInOrder) {
  for (const uint64_t count : {0U, 1U, 20U, 21U, 1000U}) {
    std::vector<uint64_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(values_of(numbered(count)), expected);
  }
}

TEST(FactList, CopyGrowsApartFromItsOriginal) {
  for (const uint64_t count : {0U, 17U, 18U, 20U, 30U}) {
    const FactList original = numbered(count);
    FactList copy = original;
    copy.add_extents(KERNTAP_FACT_GRID_X, count, count + 1, count + 2);
    EXPECT_EQ(values_of(original), values_of(numbered(count)));
    EXPECT_EQ(values_of(copy), values_of(numbered(count + 3)));
    EXPECT_EQ(copy.data()[count].key, KERNTAP_FACT_GRID_X);
  }
}

}  // namespace
}  // namespace kerntap::taps
