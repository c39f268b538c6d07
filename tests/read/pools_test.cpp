#include "read/captures/pools.hpp"

#include <gtest/gtest.h>

namespace kerntap::read {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;
constexpr uint64_t kPoolAddress = 1024 * kGiB;

/// A pool of 60 GiB with data at its start, a result 20 GiB into it, and an argument that points to
/// zeros 40 GiB into it.
Capture pool_capture() {
  constexpr uint64_t kResultBlock = (20 * kGiB / capture::kBlockBytes) + 3;
  const uint64_t pointer = kPoolAddress + (40 * kGiB) + 512;
  Capture made;
  made.start.arguments = {{.value = {reinterpret_cast<const char*>(&pointer), sizeof pointer}}};
  made.start.regions = {{.address = kPoolAddress, .before = {60 * kGiB, {{.hash = {1, 1}}}}}};
  made.end = {.kind = capture::End::Kind::kFinished,
              .after = {{60 * kGiB, {{.hash = {1, 1}}, {.index = kResultBlock, .hash = {2, 2}}}}}};
  return made;
}

TEST(CapturedPools, OnlyThePartsAroundDataAndPointersStay) {
  Capture pool = pool_capture();
  cut_out_voids(pool);
  const std::vector<capture::Region>& parts = pool.start.regions;
  ASSERT_EQ(parts.size(), 3);
  ASSERT_EQ(pool.voids.size(), 3);
  uint64_t address = kPoolAddress;
  for (size_t index = 0; index < parts.size(); ++index) {
    EXPECT_EQ(parts[index].address, address);
    EXPECT_LT(parts[index].bytes(), 256 << 20);
    EXPECT_EQ(pool.end.after[index].bytes, parts[index].bytes());
    EXPECT_EQ(pool.voids[index].address, address += parts[index].bytes());
    EXPECT_EQ(pool.voids[index].bytes % Capture::kVoidPieceBytes, 0);
    address += pool.voids[index].bytes;
  }
  EXPECT_EQ(address, kPoolAddress + (60 * kGiB));
  EXPECT_EQ(parts[1].address, kPoolAddress + (20 * kGiB));
  EXPECT_EQ(hash_at(pool.end.after[1], 3).low, 2);
  EXPECT_TRUE(parts[1].before.blocks.empty());
  EXPECT_TRUE(parts[2].holds(kPoolAddress + (40 * kGiB) + 512));
}

TEST(CapturedPools, WithoutAReferenceThereIsRoomForLargeResults) {
  Capture pool = pool_capture();
  pool.end = {};
  cut_out_voids(pool);
  ASSERT_EQ(pool.start.regions.size(), 2);
  EXPECT_GE(pool.start.regions[1].bytes(), 4 * kGiB);
}

}  // namespace
}  // namespace kerntap::read
