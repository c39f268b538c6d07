// A fused launch on the CPU.
#include <unistd.h>

#include "array/code/lowering.hpp"
#include "array/cpu/tasks.hpp"
#include "array/target.hpp"
#include "compute/cpu/llvm_compiler.hpp"
#include "compute/memory/buffer_state.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap::fusion {
namespace {

/// In elements times weight. Below this, a kernel ends sooner than the queue's threads would wake.
constexpr int64_t kMostWorkInPlace = 1 << 21;

/// Past this, results would leave the cache before anything reads them.
size_t cached_bytes() {
  constexpr long kLeast = 8 << 20;
  static const auto bytes =
      static_cast<size_t>(std::clamp(sysconf(_SC_LEVEL3_CACHE_SIZE) / 2, kLeast, 4 * kLeast));
  return bytes;
}

/// What the CPU's kernels share. The context's lock guards it.
struct Workshop {
  compute::DeviceState& device;
  CpuWork work;
  Walker walker;
};

class CpuKernel final : public FusedKernel {
 public:
  CpuKernel(Workshop& shop, Program program, const std::string& name, const Formula& formula,
            const CpuSource& source)
      : shop_(shop),
        program_(std::move(program)),
        name_(name),
        loop_(reinterpret_cast<BlockLoop*>(program_.kernel(name).native())),
        finish_(formula.reduction != nullptr
                    ? reinterpret_cast<FinishLoop*>(program_.kernel("finish").native())
                    : nullptr),
        block_length_(source.block_length),
        most_in_place_(kMostWorkInPlace / source.weight) {}

  void launch(const Job& job, Outputs outputs, std::vector<Event> after) override {
    CpuWork& work = shop_.work;
    describe(job, outputs, work);
    const int64_t tasks = count_tasks(work);
    const compute::QueueState& queue = *shop_.device.own_queue();
    const bool is_small = job.layout.count <= most_in_place_;
    if (is_small && after.empty() && !shop_.device.is_traced && queue.has_completed(queue.last())) {
      for (int64_t task = 0; task < tasks; ++task) {
        run_task(work, task, shop_.walker);
      }
      return;
    }
    // The work has its own pointers. The arguments keep the buffers, and are what a trace shows.
    std::vector<compute::Argument> arguments;
    add_data_arguments(job, outputs, arguments);
    const auto run = [work, code = program_](const IndexRange& range, const compute::Argument*) {
      static thread_local Walker walker;
      for (const size_t task : range) {
        run_task(work, static_cast<int64_t>(task), walker);
      }
    };
    const std::shared_ptr<compute::Function> function =
        compute::make_cpu_function({std::vector<compute::Parameter>(arguments.size()), run});
    function->name = name_;
    function->device = &shop_.device;
    std::ignore = Kernel(function).launch_list(
        {.grid = {tasks}, .block = {1}, .after = std::move(after)}, arguments);
  }

 private:
  void describe(const Job& job, Outputs outputs, CpuWork& work) const {
    const Formula& formula = job.formula;
    work.loop = loop_;
    work.finish = finish_;
    work.block_length = block_length_;
    work.layout = job.layout;
    work.inputs.resize(job.inputs.size());
    for (size_t index = 0; const Access& input : job.inputs) {
      Source& source = work.inputs[index++];
      source.data = input.holder != nullptr
                        ? static_cast<const std::byte*>(input.holder->buffer->handle())
                        : nullptr;
      source.each_bytes = facts_of(input.node->dtype).bytes;
      source.is_dense = input.is_dense;
      source.offset = input.offset;
      source.strides = input.strides;
    }
    work.scalars.clear();
    for (const Node* scalar : job.scalars) {
      work.scalars.push_back(scalar->constant);
    }
    work.outputs.clear();
    size_t written = 0;
    const DType reduced = job.parts > 1 ? formula.total : formula.result;
    for (size_t index = 0; const auto& output : outputs) {
      const DType type =
          finish_ != nullptr ? reduced : formula.steps[formula.outputs[index++]].dtype;
      work.outputs.push_back({static_cast<std::byte*>(output->handle()), facts_of(type).bytes});
      written += output->bytes();
    }
    work.bypasses_cache = finish_ == nullptr && written > cached_bytes();
    if (finish_ != nullptr) {
      work.slabs = job.slabs;
      work.parts = job.parts;
      work.total_bytes = facts_of(formula.total).bytes;
      work.identity = formula.reduction->identity_in(formula.total);
      work.divisor = bytes_of(job.slabs.divisor, divisor_type(formula), "mean");
    }
  }

  Workshop& shop_;
  Program program_;
  std::string name_;
  BlockLoop* loop_;
  FinishLoop* finish_;
  int64_t block_length_;
  int64_t most_in_place_;
};

class CpuTarget final : public Target {
 public:
  explicit CpuTarget(compute::DeviceState& device) : shop_{device, {}, {}} {
    shop_.work.vector_bytes = set_.vector_bytes;
  }

  [[nodiscard]] int64_t parts_for(const Job& job) const override { return count_parts(job.slabs); }

  [[nodiscard]] std::string source(const Job& job, const std::string& name) const override {
    return cpu_source(job.formula, name, set_).text;
  }

  std::unique_ptr<FusedKernel> compile(const Job& job, const std::string& name) override {
    const CpuSource generated = cpu_source(job.formula, name, set_);
    return std::make_unique<CpuKernel>(
        shop_, shop_.device.programs.get(generated.text, "", compiler_.get()), name, job.formula,
        generated);
  }

 private:
  const InstructionSet& set_ = choose_instruction_set();
  std::unique_ptr<compute::Compiler> compiler_ = compute::make_llvm_compiler();
  Workshop shop_;
};

}  // namespace

std::unique_ptr<Target> make_cpu_target(compute::DeviceState& device) {
  return std::make_unique<CpuTarget>(device);
}

}  // namespace kerntap::fusion
