// The expected flops are those of PyTorch's own counter for the same calls.
#include <gtest/gtest.h>

#include "taps/pytorch/costs.hpp"

namespace kerntap::pytorch {
namespace {

constexpr uint16_t kFloat = 6;
constexpr uint16_t kBool = 11;

struct Given {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  ///< Empty for a contiguous tensor.
  uint16_t type = kFloat;
  bool is_on_gpu = true;
};

/// A tensor, a list of tensors, or flags.
struct Argument {
  // NOLINTBEGIN(google-explicit-constructor)
  Argument(const Given& tensor) : tensors{&tensor} {}
  Argument(std::vector<const Given*> list) : tensors(std::move(list)), is_list(true) {}
  Argument(int bits) : flags(static_cast<uint64_t>(bits)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<const Given*> tensors;
  bool is_list = false;
  uint64_t flags = 0;
};

Values values_of(const std::vector<Argument>& arguments) {
  Values all;
  for (const Argument& argument : arguments) {
    all.values.push_back(
        {all.tensors.size(), argument.tensors.size(), argument.is_list, argument.flags});
    for (const Given* given : argument.tensors) {
      all.tensors.push_back(
          {given, given->type, given->is_on_gpu, true, given->sizes.size(), all.extents.size()});
      std::vector<int64_t> strides(given->sizes.size(), 1);
      for (size_t axis = strides.size(); axis-- > 1;) {
        strides[axis - 1] = strides[axis] * given->sizes[axis];
      }
      strides = given->strides.empty() ? strides : given->strides;
      all.extents.insert(all.extents.end(), given->sizes.begin(), given->sizes.end());
      all.extents.insert(all.extents.end(), strides.begin(), strides.end());
    }
  }
  return all;
}

double flops(std::string_view name, const std::vector<Argument>& in,
             const std::vector<Argument>& out = {}) {
  const CostRule::Flops count = CostRule::of(name).value_or(CostRule()).flops;
  return count != nullptr ? count(values_of(in), values_of(out)).value_or(-1) : -1;
}

double bytes(std::string_view name, const std::vector<Argument>& in,
             const std::vector<Argument>& out = {}) {
  const std::optional<CostRule> rule = CostRule::of(name);
  return rule ? rule->bytes(values_of(in), values_of(out)) : -1;
}

TEST(PyTorchCosts, ConvolutionAndEachOfItsGradientsCostTheSame) {
  const Given image{{1, 3, 224, 224}};
  const Given weight{{64, 3, 7, 7}};
  const Given result{{1, 64, 112, 112}};
  constexpr double kFlops = 236'027'904;
  EXPECT_EQ(flops("aten::convolution", {image, weight, 0, 0, 0, 0, 0, 0, 0}, {result}), kFlops);
  EXPECT_EQ(flops("aten::convolution", {result, weight, 0, 0, 0, 0, 1, 0, 0}, {image}), kFlops);
  for (const auto& [mask, gradients] : {std::pair(0b111, 2), {0b010, 1}, {0b100, 0}}) {
    EXPECT_EQ(
        flops("aten::convolution_backward", {result, image, weight, 0, 0, 0, 0, 0, 0, 0, mask}),
        gradients * kFlops);
  }
}

TEST(PyTorchCosts, AttentionCountsTwoProductsAndItsBackwardPassFive) {
  const Given query{{2, 8, 100, 64}};
  const Given key{{2, 2, 50, 64}};
  const Given value{{2, 2, 50, 32}};
  EXPECT_EQ(flops("aten::_scaled_dot_product_flash_attention", {query, key, value}), 15'360'000);
  EXPECT_EQ(flops("aten::_scaled_dot_product_cudnn_attention_backward", {query, query, key, value}),
            40'960'000);
}

TEST(PyTorchCosts, EachTensorIsReadOrWrittenOnce) {
  const Given matrix{{10, 10}};
  const Given other{{10, 10}};
  const Given result{{10, 10}};
  const Given broadcast{{10, 10}, {0, 1}};
  const Given mask{.sizes = {10, 10}, .type = kBool};
  const Given number{.is_on_gpu = false};
  EXPECT_EQ(bytes("aten::add", {matrix, broadcast}, {result}), 840);
  EXPECT_EQ(bytes("aten::mul", {matrix, matrix}, {result}), 800);
  EXPECT_EQ(bytes("aten::mul", {matrix, other, result}, {result}), 1200);
  EXPECT_EQ(bytes("aten::mul_", {matrix, number}, {matrix}), 800);
  EXPECT_EQ(bytes("aten::gt", {matrix, 0}, {mask}), 500);
  EXPECT_EQ(bytes("aten::copy_", {matrix, mask}, {matrix}), 500);
  EXPECT_EQ(bytes("aten::silu_backward", {matrix, other}, {result}), 1200);
  EXPECT_EQ(bytes("aten::_foreach_add_", {std::vector{&matrix, &other}, 1}), 1600);
  EXPECT_EQ(bytes("aten::_foreach_zero_", {std::vector{&matrix, &other}}), 800);
}

TEST(PyTorchCosts, OperatorsThatTouchPartOfATensorHaveNone) {
  for (const char* name : {"aten::embedding", "aten::index", "aten::avg_pool2d_backward",
                           "aten::mm", "aten::", "mine::add"}) {
    EXPECT_FALSE(CostRule::of(name)) << name;
  }
  const Given on_gpu{{4}};
  const Given on_cpu{.sizes = {4}, .is_on_gpu = false};
  EXPECT_TRUE(has_costs(values_of({on_gpu})));
  EXPECT_FALSE(has_costs(values_of({on_gpu, on_cpu})));
}

TEST(PyTorchTensors, TextHasStridesOnlyWhereTheyAreNotContiguous) {
  const Given plain{{2, 1, 3}, {3, 99, 1}};
  const Given transposed{{2, 3}, {1, 2}};
  const Given number{.type = kBool};
  std::string text;
  values_of({plain, 7, transposed, std::vector<const Given*>(6, &number)}).append_text(text);
  EXPECT_EQ(text,
            "float32[2, 1, 3], float32[2, 3] strides [1, 2], "
            "[bool[], bool[], bool[], bool[] and 2 more]");
}

}  // namespace
}  // namespace kerntap::pytorch
