#include "hardware/nvidia.hpp"

#include <gtest/gtest.h>

#include <array>

#include "hardware/devices.hpp"
#include "hardware/occupancy.hpp"

namespace kerntap::tool::nvidia {
namespace {

TEST(TensorCores, RatesAgreeWithThePublishedOnes) {
  struct Published {
    const char* name;
    const char* operand;
    uint64_t multiprocessors;
    double gigahertz;  ///< The clock that the published rate assumes.
    double teraflops;
  };
  constexpr auto kPublished = std::to_array<Published>({
      {"Tesla V100-SXM2-16GB", "f16", 80, 1.53, 125},
      {"NVIDIA A100-SXM4-80GB", "bf16", 108, 1.41, 312},
      {"NVIDIA A100 80GB PCIe", "tf32", 108, 1.41, 156},
      {"NVIDIA A100 80GB PCIe", "f64", 108, 1.41, 19.5},
      {"NVIDIA H100 80GB HBM3", "bf16", 132, 1.83, 989},
      {"NVIDIA H100 80GB HBM3", "tf32", 132, 1.83, 495},
      {"NVIDIA H100 PCIe", "bf16", 114, 1.62, 756},
      {"NVIDIA H200", "e4m3", 132, 1.83, 1979},
      {"NVIDIA H800", "bf16", 132, 1.83, 989},
      {"NVIDIA H20", "bf16", 78, 1.83, 148},
      {"NVIDIA H20-3e", "i8", 78, 1.83, 296},
  });
  for (const Published& one : kPublished) {
    const read::Device device = test::device(
        one.name, {{KERNTAP_FACT_UNITS, one.multiprocessors},
                   {KERNTAP_FACT_CLOCK_KHZ, static_cast<uint64_t>(one.gigahertz * 1e6)}});
    const double teraflops = peak_tensor_flops(device, one.operand).value_or(0) / 1e12;
    EXPECT_NEAR(teraflops, one.teraflops, 0.02 * one.teraflops) << one.name << ' ' << one.operand;
  }
}

TEST(TensorCores, UnknownProductsAndTypesHaveNoRate) {
  EXPECT_FALSE(peak_tensor_flops(test::like_h100("NVIDIA RTX A1000"), "f16"));
  EXPECT_FALSE(peak_tensor_flops(test::like_h100("NVIDIA Graphics Device"), "f16"));
  EXPECT_FALSE(peak_tensor_flops(test::like_h100("Tesla V100-SXM2-16GB"), "tf32"));
  EXPECT_FALSE(peak_tensor_flops(test::like_h100("NVIDIA H800"), "f64"));
  EXPECT_FALSE(peak_double_flops(test::like_h100("NVIDIA H20")));
  EXPECT_TRUE(peak_double_flops(test::like_h100("NVIDIA H200")));
}

TEST(NvidiaRules, HoldOnlyForDevicesThatNvidiaMade) {
  const auto rules_that_hold = [](const char* name) {
    const read::Device device = test::like_h100(name);
    const tool::Setup setup{.device = &device,
                            .geometry = {.grid = {1000}, .block = {256}},
                            .resources = {.registers = 32, .shared_bytes = 0}};
    return std::ranges::count(
        std::array{occupancy_of(setup).has_value(), peak_single_flops(device).has_value(),
                   peak_double_flops(device).has_value(), peak_bytes(device).has_value()},
        true);
  };
  for (const char* name : {"NVIDIA GeForce RTX 4090", "Tesla T4", "Quadro RTX 6000", "Orin",
                           "GRID A100D-40C", "A100-SXM4-40GB", "GH200 480GB"}) {
    EXPECT_EQ(rules_that_hold(name), 4) << name;
  }
  for (const char* name : {"AMD Radeon RX 7900 XTX [ZLUDA]", "Iluvatar BI-V150", "gfx942",
                           "Intel(R) Arc(TM) A770 Graphics", "Acme H100"}) {
    EXPECT_EQ(rules_that_hold(name), 0) << name;
    EXPECT_FALSE(peak_tensor_flops(test::like_h100(name), "f16")) << name;
  }
}

}  // namespace
}  // namespace kerntap::tool::nvidia
