// What the reader makes of names, bytes and clocks.
#include <gtest/gtest.h>

#include <cmath>

#include "read/arguments.hpp"
#include "read/joins/clock_map.hpp"
#include "read/symbols/symbol.hpp"

namespace kerntap::read {
namespace {

using Types = std::vector<std::string>;

template <typename Stored>
Value decoded(std::string_view type, const Stored& stored) {
  return decode_value(type, {reinterpret_cast<const char*>(&stored), sizeof stored});
}

TEST(Symbol, GivesTheNameAndTheParameterTypes) {
  const Symbol symbol = demangle("_ZN4blas5saxpyIfEEviPKT_St4pairIiS1_EPFviiE");
  EXPECT_EQ(symbol.name, "blas::saxpy<float>");
  EXPECT_EQ(symbol.parameter_types,
            (Types{"int", "float const*", "std::pair<int, float>", "void (*)(int, int)"}));
  EXPECT_EQ(demangle("_Z4nonev").parameter_types, Types{});
}

TEST(Symbol, HandlesWhatTheStandardLibrarysDemanglerDoesNot) {
  EXPECT_EQ(demangle("i").name, "i");
  EXPECT_EQ(demangle("_Z1kDF16_").parameter_types, Types{"_Float16"});
  const Symbol wide = demangle("_Z3000" + std::string(3000, 'k') + std::string(500, 'i'));
  EXPECT_EQ(wide.parameter_types, Types(500, "int"));
}

TEST(Symbol, BrokenOrVeryDeepNamesStayAsTheyAre) {
  EXPECT_EQ(demangle("_Z99x").name, "_Z99x");
  EXPECT_EQ(demangle("_Z1k" + std::string(16'000, 'P') + "i").parameter_types, std::nullopt);
}

TEST(Arguments, NumbersAreExact) {
  EXPECT_EQ(std::get<Number>(decoded("short", int16_t{-2})), Number(int64_t{-2}));
  EXPECT_EQ(std::get<Number>(decoded("unsigned long", UINT64_MAX)), Number(UINT64_MAX));
  EXPECT_EQ(std::get<Number>(decoded("float", 0.1F)), Number(0.1));
  EXPECT_EQ(std::get<Number>(decoded("__half", uint16_t{0xbe00})), Number(-1.5));
  EXPECT_EQ(std::get<Number>(decoded("half", uint16_t{1})), Number(5.9604645e-8));
  EXPECT_EQ(std::get<Number>(decoded("half", uint16_t{0xfc00})), Number(-HUGE_VAL));
  EXPECT_EQ(std::get<Number>(decoded("__nv_bfloat16", uint16_t{0x4020})), Number(2.5));
  EXPECT_EQ(std::get<Address>(decoded("float const* restrict", uint64_t{16})).value, 16U);
}

TEST(Arguments, ThreeLanesComePackedOrPadded) {
  const std::vector<Number> lanes = {int64_t{1}, int64_t{2}, int64_t{3}};
  EXPECT_EQ(std::get<std::vector<Number>>(decoded("int3", std::array{1, 2, 3})), lanes);
  EXPECT_EQ(std::get<std::vector<Number>>(decoded("int3", std::array{1, 2, 3, 0})), lanes);
}

TEST(Arguments, TypeOfAnotherSizeIsNotBelieved) {
  EXPECT_TRUE(std::holds_alternative<RawBytes>(decoded("int", uint64_t{1})));
  EXPECT_TRUE(std::holds_alternative<RawBytes>(decoded("int_box", 1)));
}

TEST(ClockMap, InterpolatesBetweenPairsAndHoldsBeyondThem) {
  ClockMap clock;
  EXPECT_EQ(clock.to_host_ns(5), std::nullopt);
  clock.add(2'000'000, 2'000'600, false);
  clock.add(1'000'000, 1'000'500, false);
  EXPECT_EQ(clock.to_host_ns(0), 500);
  EXPECT_EQ(clock.to_host_ns(1'500'000), 1'500'550);
  EXPECT_EQ(clock.to_host_ns(3'000'000), 3'000'600);
}

TEST(ClockMap, DropsPairsWhoseHostTimeWasReadTooEarly) {
  ClockMap clock;
  clock.add(1'000'000, 100'000, true);
  clock.add(2'000'000, 2'000'000, true);
  clock.add(3'000'000, 2'500'000, true);
  EXPECT_EQ(clock.to_host_ns(1'000'000), 1'000'000);
  EXPECT_EQ(clock.to_host_ns(3'000'000), 3'000'000);
}

}  // namespace
}  // namespace kerntap::read
