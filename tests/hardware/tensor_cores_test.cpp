#include "hardware/tensor_cores.hpp"

#include <gtest/gtest.h>

#include <array>

namespace kerntap::tool {
namespace {

TEST(TensorCores, RatesAgreeWithThePublishedOnes) {
  struct Published {
    const char* name;
    const char* operand;
    double multiprocessors;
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
    const double teraflops =
        tensor_flops_per_cycle(one.name, one.operand) * one.multiprocessors * one.gigahertz / 1000;
    EXPECT_NEAR(teraflops, one.teraflops, 0.02 * one.teraflops) << one.name << ' ' << one.operand;
  }
}

TEST(TensorCores, UnknownProductsAndTypesHaveNoRate) {
  EXPECT_EQ(tensor_flops_per_cycle("NVIDIA RTX A1000", "f16"), 0);
  EXPECT_EQ(tensor_flops_per_cycle("NVIDIA Graphics Device", "f16"), 0);
  EXPECT_EQ(tensor_flops_per_cycle("Tesla V100-SXM2-16GB", "tf32"), 0);
  EXPECT_EQ(tensor_flops_per_cycle("NVIDIA H800", "f64"), 0);
  EXPECT_TRUE(has_limited_doubles("NVIDIA H20"));
  EXPECT_FALSE(has_limited_doubles("NVIDIA H200"));
}

}  // namespace
}  // namespace kerntap::tool
