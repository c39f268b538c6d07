#include "taps/pytorch/costs.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace kerntap::pytorch {
namespace {

/// Operators that pass over all of their tensors. The list also covers their in-place forms, their
/// `_backward` and their `_foreach_` forms.
constexpr std::string_view kWholeTensorOperators =
    // Elementwise.
    " abs acos acosh add addcdiv addcmul angle asin asinh atan atan2 atanh ceil celu clamp "
    "clamp_max"
    " clamp_min conj_physical copysign cos cosh digamma div elu eq erf erfc erfinv exp exp2 expm1"
    " floor floor_divide fmax fmin fmod frac ge gelu glu gt hardshrink hardsigmoid hardswish "
    "hardtanh"
    " heaviside hypot isnan le leaky_relu lerp lgamma log log10 log1p log2 logaddexp logit lt"
    " masked_fill maximum minimum mish mul nan_to_num native_dropout ne neg pow reciprocal relu"
    " remainder round rsqrt sgn sigmoid sign signbit silu sin sinc sinh softplus softshrink sqrt "
    "sub"
    " tan tanh threshold trunc where xlogy"
    // Copies.
    " cat flip roll tril triu"
    // Reductions and scans.
    " all amax amin aminmax any argmax argmin cumprod cumsum linalg_vector_norm max mean min nansum"
    " norm prod std std_mean sum var var_mean"
    // Normalizations.
    " _fused_rms_norm _log_softmax _log_softmax_backward_data _softmax _softmax_backward_data"
    " cudnn_batch_norm native_batch_norm native_group_norm native_layer_norm ";

/// These read all of their input, but their backward forms take it only for its sizes.
constexpr std::string_view kPoolingOperators =
    " _adaptive_avg_pool2d avg_pool2d avg_pool3d max_pool2d_with_indices max_pool3d_with_indices ";

constexpr std::string_view kOverwritingOperators =
    " bernoulli copy exponential fill normal random uniform zero ";

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(' ' + std::string(name) + ' ') != std::string_view::npos;
}

const Tensor* only_tensor(const Values& all, size_t index) {
  const std::span<const Tensor> tensors = all.tensors_of(index);
  return tensors.size() == 1 ? tensors.data() : nullptr;
}

/// Each element on one side of a convolution meets one filter, which is a slice of the weight along
/// its first axis. That side is the output, or the input if the convolution is transposed.
std::optional<double> flops_of_filtering(const Values& inputs, const Tensor* weight,
                                         const Values& of_side, const Tensor* side) {
  if (weight == nullptr || side == nullptr || weight->rank == 0 || inputs.sizes(*weight)[0] == 0) {
    return std::nullopt;
  }
  return 2 * of_side.elements(*side) * inputs.elements(*weight) /
         static_cast<double>(inputs.sizes(*weight)[0]);
}

// convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
std::optional<double> convolution(const Values& inputs, const Values& outputs) {
  if (inputs.values.size() != 9) {
    return std::nullopt;
  }
  const Values& of_side = inputs.values[6].flags != 0 ? inputs : outputs;
  return flops_of_filtering(inputs, only_tensor(inputs, 1), of_side, only_tensor(of_side, 0));
}

// convolution_backward(grad_output, input, weight, bias_sizes, stride, padding, dilation,
// transposed, output_padding, groups, output_mask). The gradient of the input and that of the
// weight each cost as much as the convolution did.
std::optional<double> convolution_backward(const Values& inputs, const Values& /*outputs*/) {
  if (inputs.values.size() < 11) {
    return std::nullopt;
  }
  const Tensor* side = only_tensor(inputs, inputs.values[7].flags != 0 ? 1 : 0);
  const auto once = flops_of_filtering(inputs, only_tensor(inputs, 2), inputs, side);
  return once ? std::optional(*once * std::popcount(inputs.values[10].flags & 3)) : std::nullopt;
}

/// The query, key and value are the arguments from `First` on, each as [batch, heads, length,
/// width]. Like PyTorch's own counter, this counts the whole matrix of scores even under a causal
/// mask.
template <size_t First, int KeyProducts, int ValueProducts>
std::optional<double> attention(const Values& inputs, const Values& /*outputs*/) {
  const Tensor* query = only_tensor(inputs, First);
  const Tensor* value = only_tensor(inputs, First + 2);
  if (query == nullptr || value == nullptr || query->rank != 4 || value->rank != 4) {
    return std::nullopt;
  }
  const auto size = [&inputs](const Tensor* tensor, size_t axis) {
    return static_cast<double>(inputs.sizes(*tensor)[axis]);
  };
  const double scores = size(query, 0) * size(query, 1) * size(query, 2) * size(value, 2);
  return 2 * scores * ((KeyProducts * size(query, 3)) + (ValueProducts * size(value, 3)));
}

struct NamedRule {
  std::string_view name;
  CostRule rule;
};

// The backward pass of attention computes the scores again, and then four gradients.
constexpr CostRule kAttention{.flops = attention<0, 1, 1>};
constexpr CostRule kAttentionBackward{.flops = attention<1, 3, 2>};
// It writes the parameters and the moments, and only reads the gradients and the step counts.
constexpr CostRule kAdam{.is_in_place = true, .written_lists = 0b11101};

constexpr auto kNamedRules = std::to_array<NamedRule>({
    {"convolution", {.flops = convolution}},
    {"convolution_backward", {.flops = convolution_backward}},
    {"_scaled_dot_product_flash_attention", kAttention},
    {"_scaled_dot_product_efficient_attention", kAttention},
    {"_scaled_dot_product_cudnn_attention", kAttention},
    {"_scaled_dot_product_flash_attention_backward", kAttentionBackward},
    {"_scaled_dot_product_efficient_attention_backward", kAttentionBackward},
    {"_scaled_dot_product_cudnn_attention_backward", kAttentionBackward},
    {"_fused_adam_", kAdam},
    {"_fused_adamw_", kAdam},
});

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  text.remove_prefix(has_it ? prefix.size() : 0);
  return has_it;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  const bool has_it = text.ends_with(suffix);
  text.remove_suffix(has_it ? suffix.size() : 0);
  return has_it;
}

}  // namespace

std::optional<CostRule> CostRule::of(std::string_view name) {
  if (!remove_prefix(name, "aten::")) {
    return std::nullopt;
  }
  if (const auto* named = std::ranges::find(kNamedRules, name, &NamedRule::name);
      named != kNamedRules.end()) {
    return named->rule;
  }
  const bool takes_lists = remove_prefix(name, "_foreach_");
  CostRule rule{.is_in_place = remove_suffix(name, "_")};
  rule.written_lists = takes_lists && rule.is_in_place ? 1 : 0;
  rule.reads_first = !rule.is_in_place || !is_listed(kOverwritingOperators, name);
  if (!rule.reads_first || is_listed(kPoolingOperators, name) || name.starts_with("bitwise_") ||
      name.starts_with("logical_")) {
    return rule;
  }
  remove_suffix(name, "_backward");
  return is_listed(kWholeTensorOperators, name) ? std::optional(rule) : std::nullopt;
}

double CostRule::bytes(const Values& inputs, const Values& outputs) const {
  const auto is_among = [](std::span<const Tensor> tensors, const Tensor& tensor) {
    return std::ranges::count(tensors, tensor.identity, &Tensor::identity) > 0;
  };
  double total = 0;
  for (const Tensor& output : outputs.tensors) {
    total += outputs.bytes(output);
  }
  for (size_t index = 0; index < inputs.values.size(); ++index) {
    const std::span<const Tensor> own = inputs.tensors_of(index);
    const bool is_written = index < 32 && ((written_lists >> index) & 1) != 0;
    bool is_read = index > 0 || reads_first;
    if (const Tensor* tensor =
            inputs.values[index].is_list ? nullptr : only_tensor(inputs, index)) {
      // `x * x` reads its tensor once, and an `out=` argument is only written.
      const bool is_repeat =
          is_among(std::span(inputs.tensors).first(inputs.values[index].first_tensor), *tensor);
      const bool is_out = index > 0 && !is_in_place && is_among(outputs.tensors, *tensor);
      is_read = is_read && tensor->is_on_gpu && !is_repeat && !is_out;
    }
    for (const Tensor& tensor : own) {
      total += inputs.bytes(tensor) * ((is_read ? 1 : 0) + (is_written ? 1 : 0));
    }
  }
  return total;
}

bool has_costs(const Values& inputs) {
  return std::ranges::any_of(inputs.tensors, &Tensor::is_on_gpu) &&
         std::ranges::all_of(inputs.tensors, [](const Tensor& tensor) {
           return tensor.is_dense && (tensor.is_on_gpu || tensor.rank == 0);
         });
}

}  // namespace kerntap::pytorch
