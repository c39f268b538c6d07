#include "probes/capture/kernel_name.hpp"

#include <gtest/gtest.h>

namespace kerntap::probes {
namespace {

// This is at::native::vectorized<4, at::native::Add<float>>(int, at::native::Add<float>).
constexpr const char* kTemplate = "_ZN2at6native10vectorizedILi4ENS0_3AddIfEEEEviT0_";

TEST(CaptureNames, AKernelIsKnownByItsPlainFullOrShortenedName) {
  for (const char* name :
       {"vectorized", "vec*", "native::vectorized", kTemplate, "vect…zed<…Add…>",
        "vectorized<4, Add<float>>", "at::native::vectorized<4, at::native::Add<float> >"}) {
    EXPECT_TRUE(is_named(kTemplate, name)) << name;
  }
  EXPECT_TRUE(is_named("_ZN12_GLOBAL__N_15scaleEPf", "(anonymous namespace)::scale"));
}

TEST(CaptureNames, TemplateArgumentsTellInstancesApart) {
  for (const char* name : {"vector", "vectorized<…Mul…>", "vectorized<8, Add<float>>",
                           "vectorized<4, Add<double>>", "vectorized<Add, 4>"}) {
    EXPECT_FALSE(is_named(kTemplate, name)) << name;
  }
}

}  // namespace
}  // namespace kerntap::probes
