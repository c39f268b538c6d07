// Predicts what a kernel will cost, from the file that `kerntap model fit` writes. Link to
// kerntap::model.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace kerntap {

namespace model {
struct Entry;
}

/// A file that is no model, or a question that it cannot answer. The message names the cause.
class ModelError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The time of one launch. None of the three is negative.
struct Prediction {
  double seconds = 0;
  double low = 0;  ///< Nine launches in ten fell between `low` and `high`, at sizes held out.
  double high = 0;
  bool covered = false;  ///< Whether the samples reach these sizes. If not, it is extrapolated.
};

/// A size of any integer type, or none.
class ModelSize {
 public:
  ModelSize() = default;
  template <std::integral Integer>
  ModelSize(Integer size)  // NOLINT(google-explicit-constructor): sizes are passed as they are.
      : size_(static_cast<double>(size)) {}

 private:
  friend class KernelModel;
  double size_ = std::numeric_limits<double>::quiet_NaN();
};

/// Chooses among the models of one kernel. What is left empty fits all.
struct ModelChoice {
  std::string_view precision{};  // NOLINT(readability-redundant-member-init): for -Wextra.
  std::string_view device{};     // NOLINT(readability-redundant-member-init): any part of its name.
  uint64_t batch = 0;
};

/// The model of one kernel, in one precision on one device. It keeps its data alive.
class KernelModel {
 public:
  /// `m` stands for the bytes, threads or flops where `input` is one of those. A size that was
  /// constant, or followed another, may be left out. Throws ModelError for one that is negative or
  /// missing. It allocates nothing, and any thread may call it.
  [[nodiscard]] Prediction predict(ModelSize m, ModelSize n = {}, ModelSize k = {}) const;

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& precision() const;  ///< Such as "f64". Empty if unknown.
  [[nodiscard]] const std::string& device() const;     ///< Empty if unknown.
  [[nodiscard]] uint64_t batch() const;
  /// What the time is a function of: "sizes", "bytes", "threads" or "flops".
  [[nodiscard]] std::string_view input() const;
  /// The sizes that it covers, in words.
  [[nodiscard]] std::string coverage() const;
  [[nodiscard]] uint64_t samples() const;
  /// The median relative error at sizes that were held out of the fit.
  [[nodiscard]] double held_out_error() const;

 private:
  friend class CostModel;
  explicit KernelModel(std::shared_ptr<const model::Entry> entry) : entry_(std::move(entry)) {}

  std::shared_ptr<const model::Entry> entry_;
};

/// All the models of one file. It never changes, and copies share it.
class CostModel {
 public:
  /// Throws ModelError.
  static CostModel load(const std::filesystem::path& path);

  /// The one model of that name which fits `choice`. Throws ModelError if there are none or
  /// several.
  [[nodiscard]] const KernelModel& kernel(std::string_view name,
                                          const ModelChoice& choice = {}) const;

  [[nodiscard]] Prediction predict(std::string_view name, ModelSize m, ModelSize n = {},
                                   ModelSize k = {}) const {
    return kernel(name).predict(m, n, k);
  }

  [[nodiscard]] std::span<const KernelModel> kernels() const;

 private:
  struct Contents;
  explicit CostModel(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

}  // namespace kerntap
