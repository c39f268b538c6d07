#pragma once

#include <kerntap/array.hpp>

#include "compute/every_device.hpp"

namespace test {

/// The device is the current one, with its own pool and the default limit.
class Arrays : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    kt::set_device(device);
    kt::set_max_jit_length(100);
    kt::set_fma(false);
  }

  void TearDown() override { device.set_memory_manager(nullptr); }

  static kt::Array floats(std::initializer_list<float> values) { return kt::Array::from(values); }
  static std::vector<float> values_of(const kt::Array& array) { return array.to_vector<float>(); }
};

}  // namespace test
