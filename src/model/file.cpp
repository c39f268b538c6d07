// Writes and reads the model file.
#include <bit>
#include <nlohmann/json.hpp>

#include "model/entry.hpp"

namespace kerntap::model {
namespace {

using Json = nlohmann::json;

constexpr const char* kVersionKey = "kerntap_model";
constexpr uint64_t kVersion = 1;
constexpr int kMaxDepth = 32;
constexpr double kMaxNumber = 1e100;  ///< So that no prediction overflows.
constexpr std::array<std::string_view, 3> kConditionNames = {"product_below", "footprint_below",
                                                             "multiple_of"};

Json json_of(const Polynomial& polynomial) {
  Json terms = Json::object();
  for (const Term& term : polynomial.terms) {
    terms[letters_of(term.powers)] = term.seconds;
  }
  return {{"terms", std::move(terms)}, {"tiles", polynomial.tiles}};
}

Json json_of(const Piece& piece) {
  Json json = json_of(piece.polynomial);
  json["min_seconds"] = piece.min_seconds;
  Json& conditions = json["when"] = Json::array();
  for (const Condition& condition : piece.conditions) {
    conditions.push_back({{"test", kConditionNames.at(static_cast<size_t>(condition.kind))},
                          {"of", letters_of(condition.of)},
                          {"value", condition.value}});
  }
  return json;
}

Json json_of(const Domain& domain) {
  Json sizes = Json::object();
  for (size_t index = 0; index < domain.axes.size(); ++index) {
    const Axis& axis = domain.axes.at(index);
    Json json = {{"min", axis.min}, {"max", axis.max}};
    if (axis.follows) {
      json["follows"] = kSizeLetters.substr(*axis.follows, 1);
      json["min_ratio"] = axis.min_ratio;
      json["max_ratio"] = axis.max_ratio;
    }
    if (axis.is_used()) {
      sizes[kSizeLetters.substr(index, 1)] = std::move(json);
    }
  }
  return sizes;
}

Json json_of(const Entry& entry) {
  Json pieces = Json::array();
  for (const Piece& piece : entry.formula.pieces) {
    pieces.push_back(json_of(piece));
  }
  return {{"kernel", entry.subject.kernel},
          {"precision", entry.subject.precision},
          {"device", entry.subject.device},
          {"batch", entry.subject.batch},
          {"input", name_of(entry.input)},
          {"sizes", json_of(entry.domain)},
          {"pieces", std::move(pieces)},
          {"trend", json_of(entry.formula.trend)},
          {"samples", entry.samples},
          {"distinct_sizes", entry.distinct_sizes},
          {"outliers", entry.outliers},
          {"median_error", entry.held_out.median_error},
          {"p90_error", entry.held_out.p90_error},
          {"low_factor", entry.held_out.low_factor},
          {"high_factor", entry.held_out.high_factor}};
}

void require(bool holds, std::string_view what) {
  if (!holds) {
    throw ModelError("the model file is damaged: it has a bad \"" + std::string(what) + '"');
  }
}

double number_in(const Json& json, const std::string& key, double min, double max = kMaxNumber) {
  const Json& number = json.at(key);
  require(number.is_number() && number.get<double>() >= min && number.get<double>() <= max, key);
  return number.get<double>();
}

uint64_t count_in(const Json& json, const std::string& key) {
  require(json.at(key).is_number_unsigned(), key);
  return json.at(key).get<uint64_t>();
}

template <typename Names>
uint8_t choice_in(const Json& json, const std::string& key, const Names& names) {
  const auto found = std::ranges::find(names, json.at(key).get<std::string>());
  require(found != names.end(), key);
  return static_cast<uint8_t>(found - names.begin());
}

Powers powers_of(const std::string& letters) {
  Powers powers{};
  for (size_t axis = 0; axis < powers.size(); ++axis) {
    const auto count = std::ranges::count(letters, kSizeLetters[axis]);
    powers.at(axis) = static_cast<uint8_t>(std::min<int64_t>(count, kMaxPower));
  }
  require(letters_of(powers) == letters, letters);
  return powers;
}

Polynomial polynomial_of(const Json& json, double min_seconds) {
  Polynomial polynomial{.tiles = json.at("tiles").get<Sizes>()};
  require(std::ranges::all_of(polynomial.tiles, [](double x) { return x >= 1 && x <= kMaxSize; }),
          "tiles");
  const Json& terms = json.at("terms");
  require(terms.is_object(), "terms");
  for (auto term = terms.begin(); term != terms.end(); ++term) {
    polynomial.terms.push_back({powers_of(term.key()), number_in(terms, term.key(), min_seconds)});
  }
  return polynomial;
}

Piece piece_of(const Json& json) {
  Piece piece{.polynomial = polynomial_of(json, -kMaxNumber),
              .min_seconds = number_in(json, "min_seconds", 0)};
  for (const Json& test : json.at("when")) {
    const Condition condition{.kind = Condition::Kind{choice_in(test, "test", kConditionNames)},
                              .of = powers_of(test.at("of").get<std::string>()),
                              .value = number_in(test, "value", 0)};
    require(condition.kind != Condition::Kind::kMultipleOf ||
                (condition.value <= kMaxSize &&
                 std::has_single_bit(static_cast<uint64_t>(condition.value))),
            "value");
    piece.conditions.push_back(condition);
  }
  return piece;
}

Domain domain_of(const Json& sizes) {
  Domain domain;
  for (size_t index = 0; index < domain.axes.size(); ++index) {
    const auto json = sizes.find(kSizeLetters.substr(index, 1));
    if (json == sizes.end()) {
      continue;
    }
    Axis& axis = domain.axes.at(index);
    axis.min = number_in(*json, "min", 0);
    axis.max = number_in(*json, "max", axis.min, 0x1p64);
    if (json->contains("follows")) {
      const size_t leader = choice_in(*json, "follows", std::array{"m", "n"});
      require(leader < index && domain.axes.at(leader).is_free(), "follows");
      axis.follows = leader;
      axis.min_ratio = number_in(*json, "min_ratio", 0);
      axis.max_ratio = number_in(*json, "max_ratio", axis.min_ratio, 0x1p64);
    }
  }
  return domain;
}

Entry entry_of(const Json& json) {
  Entry entry{.subject = {.kernel = json.at("kernel").get<std::string>(),
                          .precision = json.at("precision").get<std::string>(),
                          .device = json.at("device").get<std::string>(),
                          .batch = count_in(json, "batch")},
              .input = Input{choice_in(json, "input", kInputNames)},
              .domain = domain_of(json.at("sizes")),
              .formula = {.trend = polynomial_of(json.at("trend"), 0)},
              .held_out = {.median_error = number_in(json, "median_error", 0),
                           .p90_error = number_in(json, "p90_error", 0),
                           .low_factor = number_in(json, "low_factor", 0, 1),
                           .high_factor = number_in(json, "high_factor", 1)},
              .samples = count_in(json, "samples"),
              .distinct_sizes = count_in(json, "distinct_sizes"),
              .outliers = count_in(json, "outliers")};
  std::vector<Piece>& pieces = entry.formula.pieces;
  for (const Json& piece : json.at("pieces")) {
    pieces.push_back(piece_of(piece));
  }
  require(!pieces.empty() && pieces.back().conditions.empty(), "pieces");
  return entry;
}

}  // namespace

std::string file_text(std::span<const Entry> entries) {
  Json models = Json::array();
  for (const Entry& entry : entries) {
    models.push_back(json_of(entry));
  }
  const Json file = {{kVersionKey, kVersion}, {"models", std::move(models)}};
  return file.dump(1, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::vector<Entry> parse_file(std::string_view text) {
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth < kMaxDepth, "nesting");
    return true;
  };
  try {
    const Json file = Json::parse(text, is_shallow);
    if (!file.contains(kVersionKey)) {
      throw ModelError("not a model file; `kerntap model fit` writes one");
    }
    if (const uint64_t version = count_in(file, kVersionKey); version > kVersion) {
      throw ModelError("its format, version " + std::to_string(version) +
                       ", is newer than this kerntap reads; upgrade kerntap");
    }
    std::vector<Entry> entries;
    for (const Json& model : file.at("models")) {
      entries.push_back(entry_of(model));
    }
    return entries;
  } catch (const Json::parse_error& error) {
    throw ModelError("not a model file, or a damaged one: its JSON breaks at byte " +
                     std::to_string(error.byte) + "; `kerntap model fit` writes one");
  } catch (const Json::exception& error) {
    throw ModelError(std::string("the model file is damaged: ") + error.what());
  }
}

}  // namespace kerntap::model
