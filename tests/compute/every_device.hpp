// One suite for all back ends.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "compute/kernels.hpp"

namespace test {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::optional<kt::Device> found = find_device(GetParam());
    if (!found) {
      const bool is_gpu = GetParam() == "cuda" || GetParam() == "nvidia";
      const char* ci = std::getenv("CI");
      ASSERT_TRUE(is_gpu || ci == nullptr || *ci == '\0') << "in CI, only a GPU may be missing";
      GTEST_SKIP() << "needs the device " << GetParam();
    }
    device = *found;
  }

  [[nodiscard]] kt::Kernel kernel(const std::string& name) const { return kernel_on(device, name); }
  [[nodiscard]] kt::Buffer<unsigned> cell(unsigned value) const {
    return device.buffer(std::array{value});
  }

  kt::Device device = kt::Device::open("cpu");
};

/// For what only the devices with a compiler have.
class OnCompiler : public OnDevice {};

template <typename Error = kt::ComputeError, typename Call>
std::string error_of(const Call& call) {
  try {
    static_cast<void>(call());
  } catch (const Error& error) {
    return error.what();
  }
  return "it threw nothing";
}

}  // namespace test
