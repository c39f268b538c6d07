#include <complex>
#include <tuple>

#include "compute/every_device.hpp"

namespace test {
namespace {

constexpr size_t kMebibyte = 1 << 20;

/// Gives the device a manager for one scope.
class Managed {
 public:
  Managed(kt::Device device, std::shared_ptr<kt::MemoryManager> manager) : device_(device) {
    device.set_memory_manager(std::move(manager));
  }
  Managed(const Managed&) = delete;
  Managed& operator=(const Managed&) = delete;
  ~Managed() { device_.set_memory_manager(nullptr); }

 private:
  kt::Device device_;
};

/// A user's manager, with no cache.
class Ledger final : public kt::MemoryManager {
 public:
  explicit Ledger(kt::DriverMemory memory) : memory_(memory) {}

  void* allocate(size_t bytes) override {
    calls += refusals > 0 ? "refuse " : "allocate ";
    return refusals-- > 0 ? nullptr : memory_.allocate(bytes);
  }
  void release(void* block, size_t bytes) noexcept override {
    released_bytes += bytes;
    memory_.free(block, bytes);
  }
  void free_cache() override { calls += "free "; }
  [[nodiscard]] std::string describe() const override { return "a ledger"; }
  [[nodiscard]] double pressure() const override { return 0.75; }

  std::string calls;
  size_t released_bytes = 0;
  int refusals = 0;

 private:
  kt::DriverMemory memory_;
};

TEST_P(OnDevice, TransfersTakeOffsetsAndRefuseWhatDoesNotFit) {
  const auto values = device.buffer(std::array{1, 2, 3, 4, 5, 6});
  const std::array two = {7, 8};
  std::array<int, 2> taken{};
  values.fill(9, {.offset = 5});
  values.write(two, {.offset = 1});
  values.copy_from(device.buffer(std::array{-1}), {.offset = 3});
  EXPECT_GE(values.read(taken, {.offset = 2}).duration().count(), 0);
  EXPECT_THAT(taken, ElementsAre(8, -1));
  EXPECT_THAT(error_of([&] { return values.write(two, {.offset = 5}); }),
              HasSubstr("2 elements from 5 on do not fit a buffer of 6"));
  EXPECT_THAT(error_of([&] { return values.fill(0, {.offset = SIZE_MAX}); }),
              HasSubstr("do not fit"));
  EXPECT_THAT(values.to_vector(), ElementsAre(1, 7, 8, -1, 5, 9));
  EXPECT_THAT(device.buffer<int>(0).to_vector(), ElementsAre());
}

TEST_P(OnDevice, BufferAsAnotherTypeGivesItsWholeElements) {
  const auto bytes = device.buffer(std::array<uint8_t, 7>{1, 0, 2, 0, 0, 0, 1});
  EXPECT_THAT(bytes.as<uint16_t>().to_vector(), ElementsAre(1, 2, 0));
  EXPECT_THAT(bytes.as<double>().to_vector(), ElementsAre());
  EXPECT_THAT(bytes.as<bool>().to_vector(),
              ElementsAre(true, false, true, false, false, false, true));
}

TEST_P(OnDevice, CopiesThatWaitDoNotWaitForOtherWork) {
  const kt::Device cpu = kt::Device::open("cpu");
  const auto busy = cell(1);
  Gate gate;
  std::vector<unsigned> seen;
  const kt::Event look = cpu.kernel("look", [&](kt::IndexRange) { seen = cell(7).to_vector(); })
                             .launch({.grid = {1}, .after = {gate.event}});
  const kt::Event later = busy.fill(2, {.after = {look}});
  gate.open();
  later.wait();
  EXPECT_THAT(seen, ElementsAre(7));
}

TEST_P(OnDevice, ReplacedPoolKeepsNoCache) {
  const Managed fresh(device, nullptr);
  const auto staying = cell(1);
  const size_t before = device.memory_usage().driver_bytes;
  auto large = device.buffer<char>(kMebibyte);
  device.set_memory_manager(nullptr);
  large = {};
  EXPECT_EQ(device.memory_usage().driver_bytes, before);
}

TEST_P(OnDevice, FillTakesEachWidth) {
  const auto check = [this]<typename T>(T value) {
    const auto values = device.buffer<T>(10'007);
    values.fill(value);
    EXPECT_TRUE(values.to_vector() == std::vector<T>(10'007, value)) << sizeof value;
  };
  check('a');
  check(short{-300});
  check(0.1);
  check(std::complex(0.1, -7.3));
}

TEST_P(OnDevice, WrappedMemoryIsTheUsersOwn) {
  std::vector<unsigned> host = {1, 2, 3};
  {
    const auto first = device.wrap(std::span(host).first(1));
    const auto rest = device.wrap(std::span(host).subspan(1));
    rest.fill(7, {.offset = 1});
    rest.sync();
    EXPECT_EQ(host[2], 7);
    kernel("churn").launch({.grid = {1}}, first, first, rest, kSlow);
  }
  EXPECT_THAT(host, ElementsAre(churned(1, 2, kSlow), 2, 7));

  const auto owner = cell(1);
  device.wrap_native<unsigned>(owner.native(), 1).fill(5);
  EXPECT_THAT(owner.to_vector(), ElementsAre(5));
  EXPECT_THAT(error_of([&] { return device.wrap_native<int>(nullptr, 1); }), HasSubstr("null"));
}

TEST_P(OnDevice, BufferDroppedInUseIsNotHandedOutEarly) {
  const Managed fresh(device, nullptr);
  const auto results = std::array{cell(0), cell(0)};
  const kt::Kernel churn = kernel("churn");
  const kt::Queue other = device.new_queue();
  auto input = cell(5);
  void* const block = input.native();
  Gate gate;
  churn.launch({.grid = {1}, .queue = other, .after = {gate.event}}, results[0], input, input, 1);
  churn.launch({.grid = {1}, .timed = false}, results[1], input, input, 1).wait();
  input = {};
  const auto usurper = cell(6);
  EXPECT_NE(usurper.native(), block);
  EXPECT_EQ(device.memory_usage().held_bytes, sizeof(unsigned));
  gate.open();
  EXPECT_THAT(results[0].to_vector(), ElementsAre(churned(5, 5, 1)));
  EXPECT_EQ(device.buffer<unsigned>(1).native(), block);
}

TEST_P(OnDevice, BufferDroppedBehindASlowLaunchKeepsItsValue) {
  const auto result = cell(1);
  const kt::Kernel churn = kernel("churn");
  const kt::Queue other = device.new_queue();
  {
    const auto input = cell(5);
    churn.launch({.grid = {1}, .queue = other, .timed = false}, result, result, result, kSlow);
    churn.launch({.grid = {1}, .queue = other, .timed = false}, result, input, result, 1);
  }
  const std::array usurpers = {cell(6), cell(6), cell(6)};
  EXPECT_THAT(result.to_vector(), ElementsAre(churned(5, churned(1, 1, kSlow), 1)));
}

TEST_P(OnDevice, PoolFreesItsCacheAndWaitsBeforeItGivesUp) {
  const Managed small(device, kt::make_pool(device.driver_memory(), 8 * kMebibyte));
  const size_t before = device.memory_usage().driver_bytes;
  std::ignore = device.buffer<char>(6 * kMebibyte);
  EXPECT_EQ(device.memory_usage().driver_bytes - before, 6 * kMebibyte);
  EXPECT_THAT(device.describe_memory(), HasSubstr("6.0 MiB: 0 in use, 1 cached"));
  for (size_t turn = 0; turn < 3; ++turn) {
    const auto large =
        device.buffer<unsigned>(kMebibyte + (kMebibyte / 2) + (turn * kMebibyte / 8));
    kernel("churn").launch({.grid = {1}}, large, large, large, kSlow);
  }
  const auto most = device.buffer<char>(7 * kMebibyte);
  EXPECT_EQ(device.memory_usage().pressure, 0.875);
  EXPECT_THAT(error_of<kt::OutOfMemory>([&] { return device.buffer<char>(2 * kMebibyte); }),
              AllOf(HasSubstr("no room for 2.0 MiB"), HasSubstr("7.0 MiB in use of 8.0 MiB")));
  EXPECT_THAT(error_of<kt::OutOfMemory>([&] { return device.buffer<char>(SIZE_MAX); }),
              HasSubstr("largest buffer"));
  EXPECT_THAT(error_of<kt::OutOfMemory>([&] { return device.buffer<int>(SIZE_MAX); }),
              HasSubstr("no memory holds"));
}

TEST_P(OnDevice, PoolDoesNotHoardSizesThatWentOutOfUse) {
  const Managed fresh(device, nullptr);
  const size_t before = device.memory_usage().driver_bytes;
  for (size_t mebibytes = 1; mebibytes <= 64; ++mebibytes) {
    std::ignore = device.buffer<char>(mebibytes * kMebibyte);
  }
  EXPECT_LE(device.memory_usage().driver_bytes - before, 4 * (64 * kMebibyte));
  device.free_memory_cache();
  EXPECT_EQ(device.memory_usage().driver_bytes, before);
}

TEST_P(OnDevice, UsersManagerServesBuffersAndGetsThemBack) {
  const auto ledger = std::make_shared<Ledger>(device.driver_memory());
  kt::Buffer<unsigned> outliving;
  {
    const Managed own(device, ledger);
    ledger->refusals = 1;
    outliving = cell(3);
    EXPECT_EQ(ledger->calls, "refuse free allocate ");
    EXPECT_EQ(device.memory_usage().pressure, 0.75);
    ledger->refusals = 2;
    EXPECT_THAT(error_of<kt::OutOfMemory>([&] { return cell(1); }), HasSubstr("a ledger"));
  }
  EXPECT_THAT(outliving.to_vector(), ElementsAre(3));
  EXPECT_EQ(ledger->released_bytes, 0);
  outliving = {};
  EXPECT_EQ(ledger->released_bytes, sizeof(unsigned));
}

}  // namespace
}  // namespace test
