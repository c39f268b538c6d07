#include <gtest/gtest.h>

#include <limits>

#include "format/codec.hpp"
#include "format/format1.hpp"
#include "format/name_pattern.hpp"
#include "format/records.hpp"

namespace kerntap::format {
namespace {

TEST(Codec, StoresFieldsAsDocumented) {
  ListBuilder list;
  list.add(
      version1::LaunchRecord{.time_delta = -1, .id_delta = 1, .slot = 300, .dependencies = "ab"});
  EXPECT_EQ(list.bytes(), std::string("\x01\x02\xac\x02\x02") + "ab");
}

TEST(Codec, ExtremeValuesRoundTrip) {
  using Limits = std::numeric_limits<int64_t>;
  ListBuilder list;
  list.add(
      ClockPairRecord{.clock = UINT64_MAX, .device_ns = Limits::min(), .host_ns = Limits::max()});
  ClockPairRecord pair;
  ASSERT_TRUE(decode(list.bytes(), pair));
  EXPECT_EQ(pair.clock, UINT64_MAX);
  EXPECT_EQ(pair.device_ns, Limits::min());
  EXPECT_EQ(pair.host_ns, Limits::max());
}

TEST(Codec, MissingFieldsAreZeroAndExtraOnesAreIgnored) {
  FreeRecord record{.address = 9};
  ASSERT_TRUE(decode("\x02", record));
  EXPECT_EQ(record.address, 0U);
  ASSERT_TRUE(decode("\x02\x07\x55", record));
  EXPECT_EQ(record.address, 7U);
}

TEST(Codec, FieldThatRunsPastTheEndIsRefused) {
  version1::RangeRecord record;
  EXPECT_FALSE(decode("\x02\x01\x05xy", record));
  EXPECT_FALSE(decode("\x80", record));
}

TEST(NamePattern, MatchesWholeNamesOrWholeIdentifiers) {
  constexpr std::string_view kSymbol = "_ZN4blas5saxpyIfEEvi";
  for (const char* pattern : {"saxpy", "blas::saxpy", "sax*", "blas", "_ZN4blas5saxpyIfEEvi"}) {
    EXPECT_TRUE(symbol_matches(pattern, kSymbol)) << pattern;
  }
  for (const char* pattern : {"axpy", "saxpy2", "saxpy::blas", ""}) {
    EXPECT_FALSE(symbol_matches(pattern, kSymbol)) << pattern;
  }
  EXPECT_FALSE(symbol_matches("scale", "scale2"));
  EXPECT_TRUE(symbol_matches("scale?", "scale2"));
}

TEST(NamePattern, MatchesANameInTheSpellingThatIsPrinted) {
  EXPECT_TRUE(glob_matches(R"(l1\nl2)", "l1\nl2"));
  EXPECT_TRUE(glob_matches(R"(\x1b[0m\xff)", "\x1b[0m\xff"));
  EXPECT_TRUE(glob_matches(R"(*\x09b?)", "a\tbc"));
  EXPECT_TRUE(glob_matches(R"(C:\new\n)", "C:\\new\n"));
  EXPECT_TRUE(glob_matches(R"(a\*)", "a*"));
  EXPECT_FALSE(glob_matches(R"(l1\nl2)", "l1nl2"));
  EXPECT_FALSE(glob_matches(R"(a\x2a)", "abc"));
  EXPECT_FALSE(glob_matches(R"(a\x00b)", "a"));
}

}  // namespace
}  // namespace kerntap::format
