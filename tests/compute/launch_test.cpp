#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>

#include "compute/cuda/block_choice.hpp"
#include "compute/every_device.hpp"

namespace test {

const auto kByName = [](const auto& given) { return given.param; };
INSTANTIATE_TEST_SUITE_P(Compute, OnDevice, testing::Values("cpu", "pocl", "cuda", "nvidia"),
                         kByName);
INSTANTIATE_TEST_SUITE_P(Compute, OnCompiler, testing::Values("pocl", "cuda", "nvidia"), kByName);

namespace {

TEST_P(OnDevice, LaunchFollowsACopyAndGivesItsTime) {
  const int n = 1024;
  const std::vector<float> ones(n, 1);
  const auto y = device.buffer(std::vector<float>(n, 3));
  const auto x = device.buffer<float>(n);
  const kt::Event copied = x.write(ones, {.queue = device.new_queue()});
  const kt::Event done =
      kernel("saxpy").launch({.grid = {n / 256}, .block = {256}, .after = {copied}}, y, x, 2.0F, n);
  done.wait();
  EXPECT_TRUE(done.is_done());
  EXPECT_GT(done.duration().count(), 0);
  EXPECT_THAT(y.to_vector(), AllOf(testing::SizeIs(n), Each(5)));
}

TEST_P(OnDevice, DurationIsOfItsOwnLaunchAlone) {
  const auto value = cell(1);
  const kt::Kernel churn = kernel("churn");
  const kt::Event slow = churn.launch({.grid = {1}}, value, value, value, 5 * kSlow);
  const kt::Event quick = churn.launch({.grid = {1}}, value, value, value, 1);
  EXPECT_GT(slow.duration(), quick.duration());
  const kt::Event untimed = churn.launch({.grid = {1}, .timed = false}, value, value, value, 1);
  EXPECT_THAT(error_of([&] { return untimed.duration(); }),
              AllOf(HasSubstr("'churn'"), HasSubstr(".timed = false")));
}

TEST_P(OnDevice, UntimedQueueRunsAndHasNoDurations) {
  const auto value = cell(1);
  const kt::Event filled = value.fill(2, {.queue = device.new_queue({.timed = false})});
  EXPECT_THAT(error_of([&] { return filled.duration(); }), HasSubstr(".timed = false"));
  EXPECT_THAT(value.to_vector(), ElementsAre(2));
}

TEST_P(OnDevice, NewBufferAtAnOldAddressIsANewArgument) {
  const kt::Kernel churn = kernel("churn");
  for (unsigned seed = 0; seed < 20; ++seed) {
    device.free_memory_cache();
    const auto value = cell(seed);
    churn.launch({.grid = {1}}, value, value, value, 1);
    EXPECT_THAT(value.to_vector(), ElementsAre(churned(seed, seed, 1)));
  }
}

TEST_P(OnDevice, EachIndexIsVisitedOnceInAnyShape) {
  const std::vector<std::pair<kt::LaunchOptions, std::array<int, 3>>> shapes = {
      {{.grid = {1031}}, {1031, 1, 1}},
      {{.grid = {37, 29}}, {37, 29, 1}},
      {{.grid = {7, 5, 3}}, {7, 5, 3}},
      {{.grid = {3, 2, 2}, .block = {4, 2, 3}}, {12, 4, 6}},
      {{.grid = {3}, .block = {4, 2}}, {12, 2, 1}},
      {{.threads = {16U, 6L}, .block = {8, 2}}, {16, 6, 1}}};
  for (const auto& [options, size] : shapes) {
    const auto [width, height, depth] = size;
    std::vector<int> expected;
    for (int at = 0; at < width * height * depth; ++at) {
      expected.push_back(1 + (at % width) + (100 * (at / width % height)) +
                         (10000 * (at / width / height)));
    }
    expected.resize(2 * expected.size());
    const auto cells = device.buffer(std::vector<int>(expected.size()));
    kernel("visit").launch(options, cells, width, height);
    EXPECT_EQ(cells.to_vector(), expected) << width << " x " << height << " x " << depth;
  }
}

TEST_P(OnDevice, ThreadsAreRoundedUpToWholeGroups) {
  const int n = 5003;
  const auto x = device.buffer(std::vector<float>(n, 1));
  const auto y = device.buffer(std::vector<float>(n));
  kernel("saxpy").launch({.threads = {n}}, y, x, 1.0F, n);
  kernel("saxpy").launch({.threads = {n}, .block = {64}}, y, x, 1.0F, n);
  EXPECT_THAT(y.to_vector(), Each(2));
}

TEST_P(OnDevice, EachGroupHasItsSharedMemory) {
  // CUDA gives more than 48 KiB only on request.
  for (const size_t bytes :
       {size_t{16}, std::min<size_t>(device.info().max_local_bytes - 64, 100'000)}) {
    const auto values = device.buffer(std::array{0, 1, 2, 3, 4, 5, 6, 7});
    kernel("reverse").launch({.grid = {2}, .block = {4}, .shared_bytes = bytes}, values);
    EXPECT_THAT(values.to_vector(), ElementsAre(3, 2, 1, 0, 7, 6, 5, 4));
  }
}

TEST_P(OnDevice, EmptyGridLaunchesNothingAndPassesItsDependenciesOn) {
  const auto value = cell(1);
  const auto result = cell(0);
  const kt::Kernel churn = kernel("churn");
  const kt::Event slow = churn.launch({.grid = {1}}, value, value, value, kSlow);
  const kt::Event empty =
      churn.launch({.grid = {4, 0}, .block = {1}, .queue = device.new_queue(), .after = {slow}},
                   value, value, value, 1);
  churn.launch({.grid = {1}, .queue = device.new_queue(), .after = {empty}}, result, value, value,
               0);
  EXPECT_THAT(result.to_vector(), ElementsAre(4 * churned(1, 1, kSlow)));
  EXPECT_EQ(empty.duration().count(), 0);
}

TEST_P(OnDevice, DiamondAcrossTwoQueuesRunsInOrder) {
  const kt::Kernel churn = kernel("churn");
  const kt::Queue other = device.new_queue();
  const unsigned top = churned(1, 1, kSlow);
  for (const bool timed : {true, false}) {
    const std::array values = {cell(1), cell(0), cell(0), cell(0), cell(0)};
    const auto& [seed, a, b, c, d] = values;
    const kt::Event first = churn.launch({.grid = {1}, .timed = timed}, a, seed, seed, kSlow);
    const kt::Event left =
        churn.launch({.grid = {1}, .after = {first}, .timed = timed}, b, a, seed, 1);
    const kt::Event right = churn.launch(
        {.grid = {1}, .queue = other, .after = {first}, .timed = timed}, c, a, a, kSlow);
    churn.launch({.grid = {1}, .after = {left, right}, .timed = timed}, d, b, c, 1).wait();
    EXPECT_THAT(d.to_vector(),
                ElementsAre(churned(churned(top, 1, 1), churned(top, top, kSlow), 1)));
  }
}

TEST_P(OnDevice, LaunchWaitsForAnotherDeviceWithoutBlockingItsCaller) {
  const auto value = cell(1);
  Gate gate;
  const kt::Event held =
      kernel("churn").launch({.grid = {1}, .after = {gate.event, {}}}, value, value, value, 1);
  const kt::Event next = kernel("churn").launch({.grid = {1}}, value, value, value, 2);
  EXPECT_FALSE(held.is_done() || next.is_done());
  gate.open();
  while (!next.is_done()) {
    std::this_thread::yield();
  }
  const unsigned first = churned(1, 1, 1);
  EXPECT_THAT(value.to_vector(), ElementsAre(churned(first, first, 2)));
}

TEST_P(OnDevice, SharedMemoryMayHaveNoBytes) {
  const auto values = device.buffer(std::array{1, 2});
  kernel("reverse").launch({.grid = {0}, .block = {2}, .shared_bytes = 0}, values).wait();
  EXPECT_THAT(values.to_vector(), ElementsAre(1, 2));
}

TEST_P(OnDevice, CpuWaitsForAnyDevice) {
  const auto value = cell(1);
  unsigned read = 0;
  unsigned seen = 0;
  kernel("churn").launch({.grid = {1}}, value, value, value, kSlow);
  const kt::Event arrived = value.read({&read, 1}, {.timed = false});
  const kt::Device cpu = kt::Device::open("cpu");
  cpu.kernel("look", [&](kt::IndexRange) { seen = read; })
      .launch({.grid = {1}, .queue = cpu.new_queue(), .after = {arrived}})
      .wait();
  EXPECT_EQ(seen, churned(1, 1, kSlow));
}

TEST_P(OnDevice, FailureFailsItsDependantsAndNothingElse) {
  const auto spared = cell(1);
  const auto apart = cell(1);
  const kt::Kernel churn = kernel("churn");
  const kt::Queue other = device.new_queue();
  Gate gate;
  const kt::Event child =
      churn.launch({.grid = {1}, .after = {gate.event}}, spared, spared, spared, 1);
  const kt::Event grandchild = spared.fill(9, {.queue = other, .after = {child}});
  const kt::Event stranger = churn.launch({.grid = {1}}, apart, apart, apart, 1);
  gate.fail();
  stranger.wait();
  const auto cause = HasSubstr("kernel 'gate' on cpu: it threw: it was barred");
  EXPECT_THAT(error_of([&] { other.wait(); }), cause);
  EXPECT_THAT(error_of([&] { child.wait(); }),
              AllOf(HasSubstr("'churn'"), HasSubstr("did not run"), cause));
  EXPECT_THAT(error_of([&] { grandchild.wait(); }), cause);
  EXPECT_THAT(error_of([&] { spared.fill(9, {.after = {child}}).wait(); }), cause);
  EXPECT_THAT(spared.to_vector(), ElementsAre(1));
  EXPECT_THAT(apart.to_vector(), ElementsAre(churned(1, 1, 1)));
}

TEST_P(OnDevice, EightThreadsLaunchOneKernelWithTheirOwnArguments) {
  const int n = 64;
  const kt::Kernel saxpy = kernel("saxpy");
  const auto x = device.buffer(std::vector<float>(n, 1));
  std::array<std::vector<float>, 8> results;
  std::vector<std::jthread> threads;
  for (size_t index = 0; index < results.size(); ++index) {
    threads.emplace_back([&, index] {
      const kt::Queue queue = index % 2 == 0 ? device.new_queue() : kt::Queue();
      const auto y = device.buffer(std::vector<float>(n));
      for (int turn = 0; turn < 500; ++turn) {
        saxpy.launch({.grid = {1}, .block = {n}, .queue = queue, .timed = turn % 3 == 0}, y, x,
                     static_cast<float>(index + 1), n);
      }
      results.at(index) = y.to_vector();
    });
  }
  threads.clear();
  for (size_t index = 0; index < results.size(); ++index) {
    EXPECT_EQ(results.at(index), std::vector<float>(n, 500 * static_cast<float>(index + 1)));
  }
}

TEST_P(OnDevice, WrongLaunchNamesTheKernelAndTheCause) {
  const kt::Kernel saxpy = kernel("saxpy");
  const auto x = device.buffer(std::array{1.0F});
  const auto refusal = [&](const kt::LaunchOptions& options, const auto&... arguments) {
    std::string message = error_of([&] { return saxpy.launch(options, arguments...); });
    EXPECT_THAT(message, testing::StartsWith("kernel 'saxpy' on " + device.info().id));
    return message;
  };
  EXPECT_THAT(refusal({.grid = {1}}, x, x, 1.0F), HasSubstr("takes 4 arguments, and was given 3"));
  EXPECT_THAT(refusal({.grid = {1}}, x, x, 1.0, 1),
              HasSubstr("argument 3 is double, and it takes float"));
  EXPECT_THAT(refusal({.grid = {1}}, x, x, 1, 1), HasSubstr("argument 3 is int"));
  EXPECT_THAT(refusal({.grid = {1}}, x, x, 1.0F, size_t{1}),
              HasSubstr("argument 4 is unsigned long"));
  EXPECT_THAT(refusal({.grid = {1}}, x, 1L, 1.0F, 1), HasSubstr("argument 2 is long"));
  EXPECT_THAT(refusal({.grid = {1}}, x, x.as<double>(), 1.0F, 1),
              HasSubstr("argument 2 is a buffer of double"));
  EXPECT_THAT(refusal({.grid = {1}}, x, kt::Buffer<float>(), 1.0F, 1), HasSubstr("never made"));
  EXPECT_THAT(refusal({.block = {1}}, x, x, 1.0F, 1), HasSubstr(".grid and .threads"));
  EXPECT_THAT(refusal({.grid = {1}, .block = {0}}, x, x, 1.0F, 1), HasSubstr("no threads"));
  EXPECT_THAT(refusal({.grid = {1L << 40, 1L << 40}}, x, x, 1.0F, 1), HasSubstr("2^63"));
  EXPECT_THAT(error_of([&] { return saxpy.launch({.grid = {-3}}, x, x, 1.0F, 1); }),
              HasSubstr("-3"));
  EXPECT_THAT(error_of([&] {
                return kernel("reverse").launch({.grid = {1}, .shared_bytes = 1L << 31},
                                                x.as<int>());
              }),
              HasSubstr("too many; the limit is"));
  EXPECT_THAT(x.to_vector(), ElementsAre(1));
}

TEST_P(OnCompiler, LaunchRefusesALargeGroupAndAnotherDevicesThings) {
  const kt::Kernel saxpy = kernel("saxpy");
  const kt::Device cpu = kt::Device::open("cpu");
  const auto x = device.buffer<float>(1);
  EXPECT_THAT(
      error_of([&] { return saxpy.launch({.grid = {1}, .block = {128, 128}}, x, x, 1.0F, 1); }),
      AllOf(HasSubstr("'saxpy'"), HasSubstr("16384 threads is too large")));
  EXPECT_THAT(
      error_of([&] { return saxpy.launch({.grid = {1}}, x, cpu.buffer<float>(1), 1.0F, 1); }),
      HasSubstr("argument 2 is a buffer of cpu"));
  EXPECT_THAT(
      error_of([&] { return saxpy.launch({.grid = {1}, .queue = cpu.queue()}, x, x, 1.0F, 1); }),
      HasSubstr("belongs to cpu"));
  EXPECT_THAT(error_of([&] { return x.copy_from(cpu.buffer<float>(1)); }),
              HasSubstr("source is on cpu"));
  EXPECT_THAT(error_of([&] { return cpu_kernel(device, "saxpy"); }), HasSubstr("only on the cpu"));
}

TEST(Cpu, KernelRunsOnAllCores) {
  const kt::Device cpu = kt::Device::open("cpu");
  std::mutex mutex;
  std::condition_variable joined;
  std::set<std::thread::id> threads;
  const auto meet = [&](kt::IndexRange) {
    std::unique_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
    joined.notify_all();
    joined.wait_for(lock, std::chrono::seconds(5),
                    [&] { return threads.size() == cpu.info().compute_units; });
  };
  cpu.kernel("meet", meet).launch({.threads = {1 << 20}}).wait();
  EXPECT_EQ(threads.size(), cpu.info().compute_units);
}

TEST(Cpu, FailureThatNobodyWaitedForComesWithTheResult) {
  const kt::Device cpu = kt::Device::open("cpu");
  const auto values = cpu.buffer(std::array{1});
  cpu.kernel("selfish", [cpu](kt::IndexRange, int*) { cpu.queue().wait(); })
      .launch({.grid = {100}}, values);
  EXPECT_THAT(error_of([&] { return values.to_vector(); }),
              AllOf(HasSubstr("'selfish'"), HasSubstr("cannot wait for its own queue")));
  EXPECT_THAT(values.to_vector(), ElementsAre(1));
}

TEST(Cpu, OneWaitTellsOfEachFailure) {
  const kt::Device cpu = kt::Device::open("cpu");
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) {
    cpu.kernel(name, [](kt::IndexRange) { throw std::runtime_error("no"); }).launch({.grid = {1}});
  }
  EXPECT_THAT(
      error_of([&] { cpu.queue().wait(); }),
      AllOf(HasSubstr("'a'"), HasSubstr("also kernel 'd'"), HasSubstr("and 2 more failed")));
  EXPECT_NO_THROW(cpu.queue().wait());
}

TEST(Cpu, SyncWaitsForEachQueueBeforeItThrows) {
  const kt::Device cpu = kt::Device::open("cpu");
  std::array host = {1U};
  const auto value = cpu.wrap(host);
  Gate gate;
  value.fill(2, {.after = {gate.event}});
  kernel_on(cpu, "churn")
      .launch({.grid = {1}, .queue = cpu.new_queue()}, value, value, value, kSlow);
  gate.fail();
  EXPECT_THAT(error_of([&] { value.sync(); }), HasSubstr("it was barred"));
  const unsigned seen = host[0];
  EXPECT_EQ(seen, churned(1, 1, kSlow));
}

TEST(Cpu, DroppedQueueGivesUpItsThreads) {
  const kt::Device cpu = kt::Device::open("cpu");
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const kt::Kernel idle = cpu.kernel("idle", [](kt::IndexRange) {});
  const auto before = threads();
  std::vector<kt::Event> kept;
  for (int turn = 0; turn < 300; ++turn) {
    kept.emplace_back(idle.launch({.grid = {1}, .queue = cpu.new_queue()})).wait();
  }
  EXPECT_LT(threads() - before, 100);
}

TEST(Cuda, ChosenBlockKeepsTheGroupsWithinTheGridsLimits) {
  const auto block = [](std::array<size_t, 3> threads, bool may_round_up) {
    return kt::compute::cuda::choose_block({.threads = threads, .may_round_up = may_round_up},
                                           {1024, {1024, 1024, 64}, {INT32_MAX, 65535, 65535}});
  };
  EXPECT_THAT(block({5000, 3, 1}, true), ElementsAre(1024, 1, 1));
  EXPECT_THAT(block({10, 300, 7}, false), ElementsAre(10, 100, 1));
  EXPECT_THAT(block({1024, 70'000, 1}, true), ElementsAre(512, 2, 1));
  EXPECT_THAT(block({1024, 70'005, 70'000}, false), ElementsAre(128, 3, 2));
}

TEST(Cpu, LongChainOfEventsTakesNoStack) {
  const kt::Device cpu = kt::Device::open("cpu");
  const std::array queues = {cpu.new_queue(), cpu.new_queue()};
  int count = 0;
  const kt::Kernel step = cpu.kernel("step", [](kt::IndexRange, int* steps) { ++*steps; });
  kt::Event last;
  for (size_t index = 0; index < 100'000; ++index) {
    last = step.launch({.grid = {1}, .queue = queues.at(index / 100 % 2), .after = {last}}, &count);
  }
  last.wait();
  EXPECT_EQ(count, 100'000);
}

TEST(Devices, EachThatIsListedOpensAsOne) {
  const std::vector<kt::DeviceInfo> all = kt::Device::list();
  EXPECT_EQ(all.at(0).id, "cpu");
  for (const kt::DeviceInfo& info : all) {
    EXPECT_EQ(kt::Device::open(info.id).info().name, info.name);
    EXPECT_TRUE(kt::Device::open(info.id) == kt::Device::open(" " + info.id));
  }
  EXPECT_TRUE(kt::Device::open("CPU:0") == kt::Device::open("cpu"));
  for (const char* id : {"metal", "cpu:1", "opencl:99", "cuda:x", ":"}) {
    EXPECT_THAT(error_of<kt::Unavailable>([id] { return kt::Device::open(id); }),
                AllOf(HasSubstr(id), HasSubstr("this machine has cpu")));
  }
}

}  // namespace
}  // namespace test
