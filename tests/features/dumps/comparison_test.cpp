#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <kerntap/trace.hpp>

#include "features/dumps/dumps.hpp"
#include "query/scan.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

using testing::ElementsAre;
using tool::Comparison;
using tool::DumpRows;
using tool::DumpSet;

template <typename Number = float>
void launch_dumping(const char* label, const std::vector<Number>& values,
                    const char* kernel = "k") {
  const CpuLaunch launch(kernel);
  dump(label, values);
}

/// Compares the label "own" with the label "expected".
Comparison compare(DumpRows& rows, const tool::DumpQuery& query = {},
                   const tool::Tolerance& tolerance = {}) {
  tool::LabelReader reader(rows);
  const DumpSet expected = reader.read("expected");
  return compare_dumps(reader.read("own"), query, {"expected", &expected}, tolerance);
}

TEST(DumpComparison, PairsValuesHoweverTheyAreDividedIntoCalls) {
  Recorded recorded([] {
    launch_dumping("own", {1, 2});
    launch_dumping("own", {3, 4.5});
    launch_dumping("own", {NAN, 7});
    launch_dumping("expected", {1, 2, 3, 4, NAN, 6});
  });
  DumpRows rows(recorded.open());
  const Comparison all = compare(rows);
  EXPECT_EQ(all.compared, 6);
  EXPECT_EQ(all.mismatches, 2);
  EXPECT_THAT(all.launches, ElementsAre(2, 3));
  EXPECT_THAT(all.elements, ElementsAre(false, true));
  EXPECT_EQ(all.expected.number().real(), 4);
  EXPECT_EQ(all.worst_absolute, 1);

  const Comparison last = compare(rows, {.launches = {{{3, 3}}}});
  EXPECT_EQ(last.compared, 2);
  EXPECT_EQ(last.expected.number().real(), 6);

  EXPECT_EQ(compare(rows, {}, {.absolute = 0.5}).mismatches, 1);
  EXPECT_EQ(compare(rows, {}, {.relative = 0.17}).mismatches, 0);
}

TEST(DumpComparison, AllowsOneRoundingBetweenTypes) {
  Recorded recorded([] {
    launch_dumping("own", {0.1F, std::nextafter(0.3F, 1.0F)});
    launch_dumping<double>("expected", {0.1, 0.3});
  });
  DumpRows rows(recorded.open());
  EXPECT_THAT(compare(rows).elements, ElementsAre(false, true));
  EXPECT_EQ(compare(rows, {}, {.relative = 0}).mismatches, 2);
}

TEST(DumpComparison, RefusesAReferenceOfAnotherSize) {
  Recorded recorded([] {
    launch_dumping("own", {1, 2, 3});
    launch_dumping("expected", {1, 2});
  });
  DumpRows rows(recorded.open());
  EXPECT_THROW(compare(rows), tool::DumpError);
}

TEST(DumpRows, CountPassesInALaunchThatOthersInterrupt) {
  Recorded recorded([] {
    const CpuLaunch outer("outer");
    for (int pass = 0; pass < 3; ++pass) {
      dump("x", std::array{pass});
      launch_dumping<int>("x", {9});
    }
  });
  DumpRows rows(recorded.open());
  std::vector<std::pair<uint64_t, uint64_t>> launches_and_passes;
  for (const tool::DumpSummary& site : summarize_dumps(rows, {}, false)) {
    launches_and_passes.emplace_back(site.origins, site.passes);
  }
  EXPECT_THAT(launches_and_passes, ElementsAre(std::pair(3, 1), std::pair(1, 3)));
}

TEST(DumpRows, HaveOnlyTheDumpsOfSelectedLaunches) {
  Recorded recorded([] {
    launch_dumping("x", {1}, "wanted");
    launch_dumping("x", {2}, "other");
    dump("x", std::array{3.0F});
  });
  read::Trace& trace = recorded.open();
  const tool::Selection selection(trace, {.names = {"wanted"}});
  tool::DumpOriginCollector origins(trace);
  scan(selection, "", origins);
  DumpRows rows(selection, std::move(origins));
  const DumpSet set(rows, {});
  ASSERT_EQ(set.rows().size(), 1);
  EXPECT_EQ(set.value(set.rows()[0], 0).number().real(), 1);
}

TEST(HeatMaps, ShowALateNanAmongTooManyLaunches) {
  Recorded recorded([] {
    for (int index = 1; index <= 200; ++index) {
      launch_dumping("x", {1, index == 150 ? NAN : 2});
    }
  });
  DumpRows rows(recorded.open());
  const tool::LabelMaps label = tool::HeatMapper(rows, {}).finish().at(0);
  EXPECT_EQ(label.maps.size() + label.left_out, 200);
  EXPECT_GT(label.left_out, 0);
  EXPECT_EQ(label.maps.back().first.origin->launch, 150);
  EXPECT_EQ(label.maps.back().non_finite, 1);
}

TEST(ValueStore, GivesBackInAnyOrderWhatWentToItsFile) {
  constexpr uint64_t kCount = 10'007;
  tool::ValueStore store(1000);
  for (uint64_t number = 0; number < kCount; ++number) {
    store.append({reinterpret_cast<const char*>(&number), 3});
  }
  for (uint64_t turn = 0; turn < kCount; ++turn) {
    for (const uint64_t number : {turn, turn * 7919 % kCount}) {
      uint64_t found = 0;
      std::memcpy(&found, store.read(3 * number, 3).data(), 3);
      ASSERT_EQ(found, number);
    }
  }
}

}  // namespace
}  // namespace kerntap::test
