#include <gtest/gtest.h>

#include "features/show/show.hpp"
#include "support/recorded.hpp"

namespace kerntap::tool {
namespace {

void record_launch(uint32_t kernel, uint64_t grid, int64_t duration_ns, uint64_t stream = 0) {
  const std::array<kerntap_fact, 2> facts = {
      {{KERNTAP_FACT_GRID_X, grid}, {KERNTAP_FACT_STREAM, stream}}};
  const kerntap_launch launch{.kernel = kernel,
                              .host_ns = kerntap_recorder_now_ns(),
                              .facts = facts.data(),
                              .fact_count = facts.size()};
  test::finish(kerntap_recorder_launch(&launch), duration_ns);
}

/// Does what a scan does, with parts of that many launches.
Profile profile_in_parts(const test::Recorded& recorded, const std::vector<read::Launch>& launches,
                         Profiler all, size_t part_size) {
  for (size_t first = 0; first < launches.size(); first += part_size) {
    Profiler part = all.fork({});
    for (size_t index = first; index < std::min(first + part_size, launches.size()); ++index) {
      part.add(launches[index]);
    }
    part.end_part();
    all.merge(std::move(part));
  }
  return all.leading_profile(recorded.trace(), {}).value_or(Profile());
}

TEST(Profiler, GivesTheSameAnswerInAnyParts) {
  test::Recorded recorded([] {
    const std::array kernels = {test::define_kernel("a"), test::define_kernel("b")};
    for (uint64_t index = 0; index < 200; ++index) {
      record_launch(kernels.at(index % 2), 1 + (index % 7), static_cast<int64_t>(index * index),
                    index);
    }
  });
  const std::vector<read::Launch> launches = recorded.launches();
  const auto json_of = [&](size_t part_size) {
    const Profile profile = profile_in_parts(recorded, launches, Profiler(), part_size);
    EXPECT_EQ(profile.calls.all, 100);
    EXPECT_EQ(profile.setups.size(), 7);  // A launch's stream is not part of its setup.
    KernelNames names(recorded.trace(), {});
    return document_text(profile_document(profile, names, {}), {.format = Format::kJson});
  };
  EXPECT_EQ(json_of(1), json_of(200));
  EXPECT_EQ(json_of(33), json_of(200));
}

TEST(Profiler, KeepsAHeavySetupThatComesLateAndCountsTheRest) {
  test::Recorded recorded([] {
    const uint32_t kernel = test::define_kernel("a");
    for (uint64_t index = 1; index <= 300; ++index) {
      record_launch(kernel, index, index == 250 ? 1'000'000 : 10, index);
    }
  });
  const std::vector<read::Launch> launches = recorded.launches();
  for (const size_t part_size : {size_t{40}, size_t{300}}) {
    const Profile profile = profile_in_parts(recorded, launches, Profiler(16), part_size);
    EXPECT_EQ(profile.calls.all, 300);
    EXPECT_EQ(profile.self_ns, 1'000'000 + (299 * 10));
    ASSERT_LE(profile.setups.size(), 16);
    EXPECT_EQ(profile.setups.at(0).setup.geometry.grid, std::vector<uint64_t>{250});
    EXPECT_EQ(profile.launches_past_limit, 300 - profile.setups.size());
    EXPECT_FALSE(profile.is_among_too_many);
  }
}

TEST(Profiler, SaysWhenTooManyKernelsMatch) {
  test::Recorded recorded([] {
    for (uint64_t index = 0; index < 100; ++index) {
      record_launch(test::define_kernel(("k" + std::to_string(index)).c_str()), 1,
                    index == 80 ? 1000 : 10, index);
    }
  });
  const std::vector<read::Launch> launches = recorded.launches();
  const Profile leading = profile_in_parts(recorded, launches, Profiler(16), 100);
  EXPECT_EQ(leading.definition->name, "k80");
  EXPECT_TRUE(leading.is_among_too_many);
  const Profile named = profile_in_parts(recorded, launches, Profiler(16, {.pattern = "k50"}), 100);
  EXPECT_EQ(named.calls.all, 1);
  EXPECT_FALSE(named.is_among_too_many);
}

}  // namespace
}  // namespace kerntap::tool
