// The size of the disk cache, in folders that are too large for one look.
#include <gtest/gtest.h>

#include <fstream>

#include "compute/programs/cache_sweep.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

class CacheSweep : public testing::Test {
 protected:
  static constexpr uint64_t kEntryBytes = 1000;

  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder); }

  [[nodiscard]] fs::path entry(uint64_t number) const {
    return fs::path(folder) / kerntap::compute::cache_entry_name(number * 0x9e3779b97f4a7c15U);
  }

  /// Entries are numbered from the least recently used on.
  void plant(uint64_t count, uint64_t bytes = kEntryBytes) {
    for (const uint64_t past = planted + count; planted < past; ++planted) {
      std::ofstream(entry(planted)).close();
      fs::resize_file(entry(planted), bytes);
      fs::last_write_time(entry(planted), start + std::chrono::seconds(planted));
    }
  }

  void store(uint64_t limit_bytes, uint64_t bytes = kEntryBytes) {
    plant(1, bytes);
    kerntap::compute::sweep_cache(folder, limit_bytes, bytes);
  }

  [[nodiscard]] uint64_t bytes_from(uint64_t first) const {
    uint64_t bytes = 0;
    for (uint64_t number = first; number < planted; ++number) {
      bytes += fs::exists(entry(number)) ? fs::file_size(entry(number)) : 0;
    }
    return bytes;
  }

  std::string folder = testing::TempDir() + "cache-XXXXXX";
  fs::file_time_type start = fs::file_time_type::clock::now() - std::chrono::hours(24);
  uint64_t planted = 0;
};

TEST_F(CacheSweep, FullFolderStaysAtItsLimitAndKeepsItsNewestEntries) {
  constexpr uint64_t kLimit = 1500 * kEntryBytes;
  plant(1500);
  for (int round = 0; round < 6; ++round) {
    for (int step = 0; step < 50; ++step) {
      store(kLimit);
    }
    EXPECT_NEAR(static_cast<double>(bytes_from(0)), kLimit, kLimit / 50.0);
  }
  EXPECT_EQ(bytes_from(planted - 300), 300 * kEntryBytes);
  store(kLimit, kLimit / 3);
  EXPECT_LE(bytes_from(0), kLimit + (kLimit / 50));
  EXPECT_TRUE(fs::exists(entry(planted - 1)));
}

TEST_F(CacheSweep, OneStoreLooksAtOnlyAPartOfALargeFolder) {
  constexpr uint64_t kLimit = 2000 * kEntryBytes;
  plant(1500);
  for (int step = 0; step < 20; ++step) {
    store(kLimit);
  }
  // Behind its back, every entry doubles. A sweep of the whole folder would find that at once.
  for (uint64_t number = 0; number < planted; ++number) {
    fs::resize_file(entry(number), 2 * kEntryBytes);
  }
  store(kLimit);
  EXPECT_GT(bytes_from(0), kLimit + (kLimit / 4));
  for (int step = 0; step < 40; ++step) {
    store(kLimit);
  }
  EXPECT_LE(bytes_from(0), kLimit + (kLimit / 50));
}

TEST_F(CacheSweep, FolderFarOverItsLimitIsTrimmedAtOnce) {
  plant(2000);
  store(400 * kEntryBytes);
  EXPECT_EQ(bytes_from(0), 400 * kEntryBytes);
  store(200 * kEntryBytes);
  EXPECT_EQ(bytes_from(0), 200 * kEntryBytes);
  EXPECT_EQ(bytes_from(planted - 200), 200 * kEntryBytes);
}

TEST_F(CacheSweep, DamagedStateCostsNoEntryAndTheLimitStillHolds) {
  constexpr uint64_t kLimit = 600 * kEntryBytes;
  plant(500);
  for (const std::string& damage : {std::string(48, '\x7f'), std::string("x")}) {
    std::ofstream(folder + "/kerntap-sweep.state") << damage;
    store(kLimit);
  }
  EXPECT_EQ(bytes_from(0), 502 * kEntryBytes);
  for (int step = 0; step < 150; ++step) {
    store(kLimit);
  }
  EXPECT_LE(bytes_from(0), kLimit + (kLimit / 50));
}

}  // namespace
}  // namespace test
