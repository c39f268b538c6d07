// One kernel runtime for the CPU, CUDA and OpenCL. docs/compute.md is the manual.
//
//   kerntap::Device device = kerntap::Device::open("opencl");
//   kerntap::Buffer<float> x = device.buffer(values);
//   kerntap::Kernel scale = device.compile(source).kernel("scale");
//   kerntap::Event done = scale.launch({.grid = {n / 256}, .block = {256}}, x, 2.0F);
//
// Each class is a handle: a copy names the same thing, and any thread may use it.
#pragma once

#include "kerntap/compute/buffer.hpp"
#include "kerntap/compute/device.hpp"
#include "kerntap/compute/error.hpp"
#include "kerntap/compute/kernel.hpp"
#include "kerntap/compute/memory.hpp"
#include "kerntap/compute/queue.hpp"
