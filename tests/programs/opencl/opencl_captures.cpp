// Launches for `run --capture`. Each scenario prints its results, which a capture must not change.
#include <numeric>
#include <string>
#include <utility>

#include "programs/opencl/opencl.hpp"

namespace test {
namespace {

constexpr size_t kCount = 1024;
constexpr size_t kBytes = kCount * sizeof(float);

constexpr const char* kSource = R"(
kernel void saxpy(float a, global const float* x, global float* y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void reverse(global int* out, global const int* in, local int* room, global int* unused) {
  room[get_local_id(0)] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = room[get_local_size(0) - 1 - get_local_id(0)] + (unused == 0);
}
kernel void shift(read_only image2d_t in, sampler_t sampler, write_only image3d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, (int4)(at, 1, 0), 2 * read_imagef(in, sampler, at + (int2)(3, 0)));
}
kernel void from_row(read_only image1d_buffer_t row, global float* out) {
  out[get_global_id(0)] = read_imagef(row, (int)get_global_id(0)).x + 1;
}
struct node { global struct node* next; global struct node* seen; long value; };
kernel void walk(global struct node* first) {
  for (global struct node* at = first; at->next != 0; at = at->next) {
    at->next->value += at->value;
    at->next->seen = at;
  }
}
kernel void store(global float* y, long at) { y[at] = 1; }
kernel void spin(volatile global const float* y) { while (y[0] > 0) {} }
)";

/// A context and a queue, with what the scenarios do to them.
struct Bench : OpenCl {
  explicit Bench(cl_command_queue_properties flags = 0) : commands(queue(flags)) {}

  [[nodiscard]] cl_kernel named(const char* name) const {
    return kernel(
        (std::string("#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n") + kSource)
            .c_str(),
        name);
  }

  template <typename T = float>
  [[nodiscard]] cl_mem counting(cl_mem_flags flags = 0, size_t count = kCount) const {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), T{1});
    return create(clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR, count * sizeof(T),
                  values.data());
  }

  void run(cl_kernel kernel, std::vector<size_t> global, const size_t* local = nullptr,
           const size_t* offset = nullptr, cl_event after = nullptr) const {
    check(clEnqueueNDRangeKernel(commands, kernel, static_cast<cl_uint>(global.size()), offset,
                                 global.data(), local, after != nullptr ? 1 : 0,
                                 after != nullptr ? &after : nullptr, nullptr));
  }

  template <typename T = float>
  void print(cl_mem buffer) const {
    std::vector<T> values(kCount);
    check(clFinish(commands));
    check(clEnqueueReadBuffer(commands, buffer, CL_TRUE, 0, kBytes, values.data(), 0, nullptr,
                              nullptr));
    std::printf("%.0f\n", std::accumulate(values.begin(), values.end(), 0.0));
  }

  cl_command_queue commands;
};

cl_mem part_of(cl_mem whole, size_t origin, size_t bytes) {
  const cl_buffer_region region{origin, bytes};
  return create(clCreateSubBuffer, whole, cl_mem_flags{0},
                cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region);
}

/// Three launches with a = 1, 2 and 3, on buffers of that many floats.
void in_place(Arguments arguments) {
  const size_t count = arguments.empty() ? kCount : static_cast<size_t>(number(arguments[0]));
  const Bench cl;
  cl_kernel saxpy = cl.named("saxpy");
  cl_mem x = cl.counting(CL_MEM_HOST_NO_ACCESS, count);
  cl_mem y = cl.counting(0, count);
  for (int turn = 1; turn <= 3; ++turn) {
    set_args(saxpy, static_cast<float>(turn), x, y);
    cl.run(saxpy, {count});
  }
  cl.print(y);
}

/// Two sub-buffers that overlap in the middle of their parent, local memory, a null buffer and a
/// global offset, on an out-of-order queue.
void parts(Arguments /*arguments*/) {
  const Bench cl(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem whole = cl.counting<int>();
  cl_kernel reverse = cl.named("reverse");
  set_args(reverse, part_of(whole, 1024, 1024), part_of(whole, 1536, 1024));
  const size_t group = 32;
  const size_t offset = 64;
  check(clSetKernelArg(reverse, 2, group * sizeof(int), nullptr));
  check(clSetKernelArg(reverse, 3, sizeof(cl_mem), nullptr));
  cl.run(reverse, {64}, &group, &offset);
  cl.print<int>(whole);
}

void images(Arguments /*arguments*/) {
  const Bench cl;
  const auto image = [&cl](cl_mem_flags flags, cl_image_desc shape, void* host) {
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    return create(clCreateImage, cl.context, flags, &format, &shape, host);
  };
  std::vector<float> pixels(size_t{20} * 8 * 4);
  std::iota(pixels.begin(), pixels.end(), 0.0F);
  cl_mem in = image(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                    {CL_MEM_OBJECT_IMAGE2D, 16, 8, 0, 0, size_t{20} * 16}, pixels.data());
  std::vector<float> zeros(kCount);
  cl_mem out = image(CL_MEM_WRITE_ONLY | CL_MEM_COPY_HOST_PTR, {CL_MEM_OBJECT_IMAGE3D, 16, 8, 2},
                     zeros.data());
  cl_sampler sampler =
      create(clCreateSampler, cl.context, cl_bool{CL_FALSE},
             cl_addressing_mode{CL_ADDRESS_CLAMP_TO_EDGE}, cl_filter_mode{CL_FILTER_NEAREST});
  cl_kernel shift = cl.named("shift");
  set_args(shift, in, sampler, out);
  cl.run(shift, {16, 8});
  cl_mem copy = cl.buffer(kBytes);
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> all = {16, 8, 2};
  check(clEnqueueCopyImageToBuffer(cl.commands, out, copy, origin.data(), all.data(), 0, 0, nullptr,
                                   nullptr));
  cl.print(copy);

  cl_image_desc row{CL_MEM_OBJECT_IMAGE1D_BUFFER, kCount / 4};
  row.buffer = cl.counting();
  cl_kernel from_row = cl.named("from_row");
  set_args(from_row, image(CL_MEM_READ_ONLY, row, nullptr), copy);
  cl.run(from_row, {kCount / 4});
  cl.print(copy);
}

/// A list whose nodes are separate allocations. The kernel gets only the first, and stores
/// pointers.
void shared(Arguments /*arguments*/) {
  struct Node {
    Node* next;
    Node* seen;
    int64_t value;
  };
  const Bench cl;
  std::array<Node*, 4> nodes{};
  Node* next = nullptr;
  for (Node*& node : nodes) {
    node = static_cast<Node*>(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, sizeof(Node), 0));
    const Node value{std::exchange(next, node), nullptr, 7};
    check(
        clEnqueueSVMMemcpy(cl.commands, CL_TRUE, node, &value, sizeof value, 0, nullptr, nullptr));
  }
  cl_kernel walk = cl.named("walk");
  check(clSetKernelArgSVMPointer(walk, 0, nodes.back()));
  check(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof nodes,
                            static_cast<void*>(nodes.data())));
  cl.run(walk, {1});
  Node last{};
  check(clEnqueueSVMMemcpy(cl.commands, CL_TRUE, &last, nodes.front(), sizeof last, 0, nullptr,
                           nullptr));
  std::printf("%ld %d\n", last.value, last.seen == nodes[1] ? 1 : 0);
}

/// The second launch stores at the index that is given.
void store(Arguments arguments) {
  const Bench cl;
  cl_kernel kernel = cl.named("store");
  cl_mem y = cl.counting();
  for (const cl_long at : {cl_long{5}, cl_long{number(arguments[0])}}) {
    set_args(kernel, y, at);
    cl.run(kernel, {1});
  }
  cl.print(y);
}

/// It exits while its kernel is still running.
void endless(Arguments /*arguments*/) {
  const Bench cl;
  cl_kernel spin = cl.named("spin");
  set_args(spin, cl.counting());
  cl.run(spin, {1});
  std::puts("issued");
  std::_Exit(0);
}

/// The launch waits for an event that the program sets only afterwards.
void gated(Arguments /*arguments*/) {
  const Bench cl;
  cl_kernel saxpy = cl.named("saxpy");
  cl_mem y = cl.counting();
  cl_event gate = create(clCreateUserEvent, cl.context);
  set_args(saxpy, 2.0F, cl.counting(), y);
  cl.run(saxpy, {kCount}, nullptr, nullptr, gate);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  cl.print(y);
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"in_place", in_place},
                       {"parts", parts},
                       {"images", images},
                       {"shared", shared},
                       {"store", store},
                       {"endless", endless},
                       {"gated", gated}});
}
