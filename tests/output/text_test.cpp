#include "output/text.hpp"

#include <gtest/gtest.h>

#include <set>

#include "features/common/kernel_names.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

using Strings = std::vector<std::string>;

Strings shortened(const Strings& names, size_t width) {
  std::vector<read::Kernel> kernels;
  kernels.reserve(names.size());
  std::vector<const read::Kernel*> pointers;
  for (const std::string& name : names) {
    kernels.push_back({.symbol = "_Z" + name, .name = name});
    pointers.push_back(&kernels.back());
  }
  return short_names(pointers, width);
}

TEST(Text, ControlsAndBrokenBytesAreSpelledOut) {
  EXPECT_EQ(printable("a\n\x1b[31m\xff\xc2\x9b é"), R"(a\n\x1b[31m\xff\xc2\x9b é)");
}

TEST(Text, ElisionCountsColumnsAndNotBytes) {
  EXPECT_EQ(elide("abcdefghij", 7), "abc…hij");
  EXPECT_EQ(elide("行列の積と和", 9), "行列…と和");
  EXPECT_EQ(elide_end("abcdefghij", 4), "abc…");
}

TEST(Text, WrappingKeepsACommandOnOneLineIfItFits) {
  EXPECT_EQ(wrap("then `kerntap log -x`, and more", 20), "then\n  `kerntap log -x`,\n  and more\n");
  EXPECT_EQ(wrap("`kerntap log -x` a ` b", 12), "`kerntap log\n  -x` a ` b\n");
}

TEST(Units, CloseTimesGetMoreDigits) {
  const std::vector<int64_t> times_ns = {125'100, 125'400, 126'000};
  EXPECT_EQ(distinct_durations(times_ns), (Strings{"125.1 µs", "125.4 µs", "126.0 µs"}));
}

TEST(ShortNames, TellWhatAKernelDoesBeforeItsType) {
  const Strings names = {"map<Half, Multiply, with_a_long_tail>",
                         "map<float, Multiply, with_a_long_tail>",
                         "map<float, Add, with_a_long_tail>"};
  EXPECT_EQ(shortened(names, 24),
            (Strings{"map<…Multiply…Half…>", "map<…Multiply…float…>", "map<…Add…>"}));
}

TEST(Units, RoundIntoTheNextUnit) {
  EXPECT_EQ(duration_text(999), "999 ns");
  EXPECT_EQ(duration_text(999'600), "1.00 ms");
  EXPECT_EQ(duration_text(std::nullopt), "-");
  EXPECT_EQ(count_text(1'234'567), "1,234,567");
}

TEST(ShortNames, LoseNamespacesFirstAndThenWhatTheyShare) {
  const Strings names = {"at::native::map<4, at::native::Add<float>, std::array<char*, 3ul> >",
                         "at::native::map<8, at::native::Mul<float>, std::array<char*, 3ul> >",
                         "(anonymous namespace)::scan"};
  EXPECT_EQ(shortened(names, 60), (Strings{"map<4, Add<float>, array<char*, 3ul>>",
                                           "map<8, Mul<float>, array<char*, 3ul>>", "scan"}));
  EXPECT_EQ(shortened(names, 20), (Strings{"map<…Add…>", "map<…Mul…>", "scan"}));
}

TEST(ShortNames, StayDistinctAndWithinAnyWidth) {
  Strings names = {"a::k", "b::k", "k<1, 2>", "k<2, 1>", "k #1", "same", "same"};
  for (int index = 0; index < 30; ++index) {
    names.push_back("a_long_front_" + std::to_string(index) + "_and_a_long_back");
  }
  for (size_t width = 8; width < 50; ++width) {
    const Strings fitted = shortened(names, width);
    EXPECT_EQ(std::set(fitted.begin(), fitted.end()).size(), names.size()) << width;
    for (const std::string& name : fitted) {
      EXPECT_LE(display_width(name), width) << name;
    }
  }
}

}  // namespace
}  // namespace kerntap::tool
