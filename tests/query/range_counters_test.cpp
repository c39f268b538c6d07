#include "query/range_counters.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "query/sums/ranges.hpp"

namespace kerntap::tool {
namespace {

using testing::ElementsAre;
using Texts = std::vector<std::string>;

/// A passage through the innermost range of a path such as `step 1/forward`.
read::RangeSpan passage_through(std::string_view text) {
  std::shared_ptr<const read::RangePath> path;
  for (size_t begin = 0, depth = 1; begin < text.size(); ++depth) {
    const size_t end = std::min(text.find('/', begin), text.size());
    path = std::make_shared<const read::RangePath>(
        read::RangePath{path, std::string(text.substr(begin, end - begin)), depth});
    begin = end + 1;
  }
  return {.path = path, .duration_ns = 1};
}

/// The rows of these passages, each with its number of calls.
Texts range_rows(const Texts& paths, size_t part_size = SIZE_MAX, size_t most_rows = 32'768) {
  RangeTally all(most_rows);
  for (size_t first = 0; first < paths.size();) {
    RangeTally part(most_rows);
    for (size_t taken = 0; taken < part_size && first < paths.size(); ++taken) {
      part.add(passage_through(paths[first++]));
    }
    all.merge(std::move(part));
  }
  Texts rows;
  for (const RangeSummary& row : all.finish()) {
    rows.push_back(fmt::format("{}: {}", row.path->text(), row.calls));
  }
  return rows;
}

/// The pattern with each of `count` numbers, `laps` times over.
Texts numbered(std::string_view pattern, int count, int laps = 1, int stride = 1) {
  Texts names;
  for (int index = 0; index < count * laps; ++index) {
    names.push_back(fmt::format(fmt::runtime(pattern), stride * (index % count)));
  }
  return names;
}

TEST(RangeCounters, NamesThatDifferOnlyInACounterShareARow) {
  EXPECT_THAT(range_rows(numbered("step {}", 2)), ElementsAre("step *: 2"));
  EXPECT_THAT(range_rows(numbered("iteration_{:04}", 5, 1, 100)), ElementsAre("iteration_*: 5"));
  EXPECT_THAT(range_rows(numbered("ProfilerStep#{}", 3)), ElementsAre("ProfilerStep#*: 3"));
  EXPECT_THAT(range_rows(numbered("batch {} fp16", 50, 3)), ElementsAre("batch * fp16: 150"));
  EXPECT_THAT(range_rows(numbered("solve {}", 10)), ElementsAre("solve *: 10"));
  EXPECT_THAT(range_rows(numbered("task{}", 2000)), ElementsAre("task*: 2000"));
  EXPECT_THAT(range_rows(numbered("tick {}", 2000, 1, 250)), ElementsAre("tick *: 2000"));
  EXPECT_THAT(range_rows({"step 981", "step 961", "step 941"}), ElementsAre("step *: 3"));
  EXPECT_THAT(range_rows({"epoch 0 it 0", "epoch 0 it 1", "epoch 1 it 2"}),
              ElementsAre("epoch * it *: 3"));
}

TEST(RangeCounters, OtherNumbersKeepTheirRows) {
  for (const Texts& names : std::initializer_list<Texts>{
           numbered("conv{}", 53), numbered("layer {}", 32), numbered("layer {}", 126, 5),
           numbered("mixer {}", 32, 2), numbered("fusion.{}", 40), numbered("step {}", 4, 100),
           numbered("gemm {}x64", 1500), numbered("fft n={}", 1500), numbered("fft {}", 20, 1, 64),
           numbered("fft {}", 128, 10, 16), numbered("step 0.{}", 30), numbered("step {}", 1),
           numbered("aten::mm, sizes = [[1, {}]]", 1500), Texts{"fp16", "fp32", "fp64"},
           Texts{"batch 32", "batch 64"}, Texts{"batch 1", "batch 2", "batch 4"},
           Texts{"step 1: assemble", "step 2: solve"}, Texts{"a*b", "a2b"}}) {
    EXPECT_EQ(range_rows(names).size(), std::set(names.begin(), names.end()).size()) << names[0];
  }
}

TEST(RangeCounters, AFrameworksIdsAreRemoved) {
  EXPECT_EQ(without_ids("aten::linear, seq = 12, op_id = 345"), "aten::linear");
  EXPECT_EQ(without_ids("aten::t, op_id = 3, sizes = [[4, 8]], input_op_ids = [(2,0), (0,-1)]"),
            "aten::t, sizes = [[4, 8]]");
  EXPECT_EQ(without_ids("aten::t, input_op_ids = [(2,"), "aten::t");
  EXPECT_EQ(without_ids("XlaPass:#name=x,module=y,program_id=3#"), "XlaPass:#name=x,module=y#");
  EXPECT_EQ(without_ids("align, seq = ACGT, op_id = "), "align, seq = ACGT, op_id = ");
}

TEST(RangeCounters, NestedPathsGroupInAnyPartsAndInLittleRoom) {
  Texts paths;
  for (int step = 0; step < 300; ++step) {
    for (const char* inner : {"/layer 0", "/layer 1", ""}) {
      paths.push_back(fmt::format("epoch {}/step {}{}", step / 100, step % 100, inner));
    }
  }
  for (const size_t part_size : {size_t{1}, size_t{7}, size_t{500}, SIZE_MAX}) {
    for (const size_t most_rows : {size_t{64}, size_t{32'768}}) {
      EXPECT_THAT(range_rows(paths, part_size, most_rows),
                  ElementsAre("epoch *: 0", "epoch */step *: 300", "epoch */step */layer 0: 300",
                              "epoch */step */layer 1: 300"));
    }
  }
}

}  // namespace
}  // namespace kerntap::tool
