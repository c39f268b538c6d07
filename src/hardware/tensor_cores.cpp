#include "hardware/tensor_cores.hpp"

#include <algorithm>
#include <array>

namespace kerntap::tool {
namespace {

/// The flops of one multiprocessor in one cycle, by the operands' type. 0 stands for none.
struct TensorRates {
  double f64 = 0;
  double tf32 = 0;
  double half = 0;
  double byte = 0;
};

constexpr TensorRates kVoltaRates{.half = 1024};
constexpr TensorRates kAmpereRates{.f64 = 128, .tf32 = 1024, .half = 2048, .byte = 4096};
constexpr TensorRates kHopperRates{.f64 = 256, .tf32 = 2048, .half = 4096, .byte = 8192};
constexpr TensorRates kBlackwellRates{.tf32 = 4096, .half = 8192, .byte = 16384};

struct TensorProduct {
  std::string_view model;
  TensorRates rates;
  bool has_limited_doubles = false;
};

/// The SXM, PCIe and NVL cards of one model differ only in their multiprocessors and clocks, which
/// the driver states.
constexpr auto kTensorProducts = std::to_array<TensorProduct>({
    {"V100", kVoltaRates},
    {"V100S", kVoltaRates},
    {"GV100", kVoltaRates},
    {"TITAN V", kVoltaRates},
    {"A30", kAmpereRates},
    {"A100", kAmpereRates},
    {"A800", kAmpereRates},
    {"H100", kHopperRates},
    {"H200", kHopperRates},
    {"GH200", kHopperRates},
    {"H800", {.tf32 = 2048, .half = 4096, .byte = 8192}, true},
    {"H20", {.tf32 = 512, .half = 1024, .byte = 2048}, true},
    {"B200", kBlackwellRates},
    {"GB200", kBlackwellRates},
});

/// The model must be a whole word of the name, so that "H20" does not match "NVIDIA H200".
bool names_model(std::string_view name, std::string_view model) {
  const auto is_edge = [name](size_t at) {
    return at >= name.size() || name[at] == ' ' || name[at] == '-';
  };
  const size_t at = name.find(model);
  return at != std::string_view::npos && (at == 0 || is_edge(at - 1)) && is_edge(at + model.size());
}

TensorProduct product_named(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kTensorProducts, [name](const TensorProduct& one) { return names_model(name, one.model); });
  return found != kTensorProducts.end() ? *found : TensorProduct();
}

}  // namespace

double tensor_flops_per_cycle(std::string_view device_name, std::string_view operand) {
  const TensorRates rates = product_named(device_name).rates;
  if (operand == "f16" || operand == "bf16") {
    return rates.half;
  }
  if (operand == "e4m3" || operand == "e5m2" || operand == "i8") {
    return rates.byte;
  }
  if (operand == "tf32" || operand == "ctf32") {
    return rates.tf32;
  }
  return operand.ends_with("f64") ? rates.f64 : 0;
}

bool has_limited_doubles(std::string_view device_name) {
  return product_named(device_name).has_limited_doubles;
}

bool is_named_for_tf32(std::string_view symbol) {
  // CUTLASS names such a kernel for the shape of its instruction, which is 16 by 8 by 8.
  return symbol.find("tf32") != std::string_view::npos ||
         symbol.find("tensorop_s1688gemm") != std::string_view::npos;
}

}  // namespace kerntap::tool
