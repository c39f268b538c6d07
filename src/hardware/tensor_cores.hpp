// The speed of NVIDIA's tensor cores. The driver does not state it, and the compute capability does
// not settle it: an H20 has the architecture of an H100, and a quarter of its rate in each cycle.
#pragma once

#include <string_view>

namespace kerntap::tool {

/// The types of a product whose single-precision operands are rounded to TF32.
inline constexpr std::string_view kTf32Precision = "tf32*tf32->f32";

/// Returns the dense flops of one multiprocessor in one cycle, for operands of a type such as
/// "bf16". It is 0 if the product is unknown, or has no known rate for that type.
double tensor_flops_per_cycle(std::string_view device_name, std::string_view operand);

/// Whether a product does double precision far more slowly than others of its architecture, at a
/// rate that is not known.
bool has_limited_doubles(std::string_view device_name);

/// Whether a kernel's name shows that it multiplies single-precision numbers on tensor cores, which
/// round them to TF32.
bool is_named_for_tf32(std::string_view symbol);

}  // namespace kerntap::tool
