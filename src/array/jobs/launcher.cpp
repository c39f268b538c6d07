#include "array/jobs/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compute/float_mode.hpp"
#include "compute/memory/buffer_state.hpp"
#include "kerntap/trace.hpp"

namespace kerntap::fusion {
namespace {

/// The device's cache of programs stands behind these kernels, so forgetting one costs only the
/// generation of its source.
constexpr size_t kMostKnown = 1024;

double bytes_moved(const Job& job, std::span<Node* const> results) {
  double bytes = bytes_read(job);
  for (const Node* result : results) {
    bytes += static_cast<double>(result->bytes());
  }
  return bytes;
}

bool needs_double(const Formula& formula) {
  const auto is_double = [](DType type) { return facts_of(type).part == DType::kFloat64; };
  return is_double(formula.total) || std::ranges::any_of(formula.steps, [&](const Step& step) {
           return is_double(step.dtype) || is_double(step.work);
         });
}

/// While it lasts, the next launch of this thread is a fused one.
class Explained {
 public:
  Explained(bool is_traced, const kerntap_fusion& fusion) : is_traced_(is_traced), fusion_(fusion) {
    if (is_traced_) {
      kerntap_explain_next_launch(&fusion_);
    }
  }
  Explained(const Explained&) = delete;
  Explained& operator=(const Explained&) = delete;
  ~Explained() {
    if (is_traced_) {
      kerntap_explain_next_launch(nullptr);
    }
  }

 private:
  bool is_traced_;
  kerntap_fusion fusion_;
};

}  // namespace

Launcher::Launcher(compute::DeviceState& device)
    : device_(device),
      target_(device.is_cpu() ? make_cpu_target(device) : make_gpu_target(device)) {}

/// A name has only a few digits of the formula's hash, so among thousands of kernels two can match.
std::string Launcher::name_for(const Formula& formula) const {
  return device_.kernel_names.name_for(name_of(formula), hash_of(formula), '_');
}

const Launcher::CachedKernel& Launcher::find(const Job& job) {
  key_.clear();
  job.formula.append_key(key_);
  target_->append_key(job, key_);
  if (latest_ == nullptr || latest_->first != key_) {
    const auto found = known_.find(key_);
    latest_ = found != known_.end() ? &*found : nullptr;
  }
  if (latest_ != nullptr) [[likely]] {
    return latest_->second;
  }
  // The constants in the source must not depend on the caller's rounding.
  const compute::ScopedFloatMode default_mode({});
  CachedKernel fresh{name_for(job.formula), expression_of(job.formula),
                     flops_of_element(job.formula), nullptr};
  if (!device_.info.has_double && needs_double(job.formula)) {
    throw ComputeError(
        fmt::format("{} has no double precision, which {} needs; convert with astype",
                    device_.info.id, fresh.expression));
  }
  fresh.kernel = target_->compile(job, fresh.name);
  if (known_.size() == kMostKnown) {
    known_.clear();
  }
  return known_.emplace(key_, std::move(fresh)).first->second;
}

void Launcher::launch(const Job& job, std::span<Node* const> results) {
  const CachedKernel& known = find(job);
  compute::QueueState& queue = *device_.own_queue();
  std::vector<Event> after;
  for (const Access& input : job.inputs) {
    if (input.holder != nullptr && input.holder->is_lent) {
      input.holder->buffer->add_work_of_others(queue, after);
    }
  }
  try {
    for (const Node* result : results) {
      outputs_.push_back(std::make_shared<compute::BufferState>(device_, result->bytes(), &queue));
    }
    const int64_t count = job.layout.count;
    const DeviceWork work(known.name, {.m = count,
                                       .flops = known.flops_of_element * static_cast<double>(count),
                                       .bytes = bytes_moved(job, results)});
    const Explained explained(device_.is_traced, {.expression = known.expression.c_str(),
                                                  .height = static_cast<uint32_t>(job.height),
                                                  .cut = job.cut});
    known.kernel->launch(job, outputs_, std::move(after));
  } catch (...) {
    outputs_.clear();
    throw;
  }
  for (size_t index = 0; index < results.size(); ++index) {
    results[index]->store(std::move(outputs_[index]));
  }
  outputs_.clear();
}

PlannedKernel Launcher::describe(const Job& job, std::span<Node* const> results) const {
  const std::string name = name_for(job.formula);
  return {.name = name,
          .expression = expression_of(job.formula),
          .shape = *job.shape,
          .height = job.height,
          .flops = flops_of_element(job.formula) * static_cast<double>(job.layout.count),
          .bytes = bytes_moved(job, results),
          .cut = job.cut,
          .source = target_->source(job, name)};
}

}  // namespace kerntap::fusion
