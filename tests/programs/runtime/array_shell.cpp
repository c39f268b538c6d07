// The array library, driven by lines on standard input. tests/arrays/shell.py is the other end.
//
// A line is a command and its words. Arrays are numbered from 0 as they are made. A number is its
// C++ type's letter and its value: `i-3`, `d0.5`. Each answer is `ok` or `error` and a text, and
// ends with a zero byte.
#include <fstream>
#include <functional>
#include <iostream>
#include <iterator>
#include <kerntap/array.hpp>
#include <map>
#include <sstream>

#include "compute/kernels.hpp"

namespace {

namespace kt = kerntap;
using Words = std::vector<std::string>;

kt::DType type_named(const std::string& name) {
  auto type = kt::DType::kBool;
  while (kt::name_of(type) != name) {
    type = static_cast<kt::DType>(static_cast<int>(type) + 1);
  }
  return type;
}

kt::Number number_of(const std::string& word) {
  const char* text = word.c_str() + 1;
  char* rest = nullptr;
  const double real = std::strtod(text, &rest);
  switch (word[0]) {
    case 'b':
      return real != 0;
    case 'i':
      return std::strtoll(text, nullptr, 10);
    case 'u':
      return std::strtoull(text, nullptr, 10);
    case 'c':
      return std::complex(real, std::strtod(rest + 1, nullptr));
    default:
      return real;
  }
}

std::optional<int64_t> maybe(const std::string& word) {
  return word == "None" ? std::nullopt : std::optional(std::stoll(word));
}

kt::Shape shape_of(const Words& words, size_t first) {
  kt::Shape shape;
  for (size_t index = first; index < words.size(); ++index) {
    shape.push_back(std::stoll(words[index]));
  }
  return shape;
}

class Shell {
 public:
  std::string run(const std::string& command, const Words& words) {
    if (command == "device") {
      kt::set_device(
          test::find_device(words[0]).value());  // NOLINT(bugprone-unchecked-optional-access)
      return kt::current_device().info().id;
    }
    if (command == "limit") {
      kt::set_max_jit_length(std::stoll(words[0]));
      return "";
    }
    if (command == "pool") {
      const kt::Device device = kt::current_device();
      device.set_memory_manager(kt::make_pool(device.driver_memory(), std::stoll(words[0])));
      return "";
    }
    if (command == "save") {
      std::string bytes(
          static_cast<size_t>(at(words[0]).size()) * kt::size_of(at(words[0]).dtype()), 0);
      at(words[0]).read_bytes(bytes.data());
      std::ofstream(words[1]) << bytes;
      return "";
    }
    if (command == "eval" || command == "explain" || command == "source" || command == "drop") {
      return run_on_list(command, words);
    }
    const kt::Array& made = arrays_.emplace_back(make(command, words));
    std::ostringstream answer;
    answer << arrays_.size() - 1 << ' ' << kt::name_of(made.dtype()) << ' ' << made.shape();
    return answer.str();
  }

 private:
  kt::Array& at(const std::string& word) { return arrays_.at(std::stoul(word)); }

  std::string run_on_list(const std::string& command, const Words& words) {
    std::vector<kt::Array> list;
    for (const std::string& word : words) {
      list.push_back(command == "drop" ? std::move(at(word)) : at(word));
    }
    if (command == "eval") {
      kt::eval(list);
    }
    if (command == "source") {
      return kt::plan(list).at(0).source;
    }
    return command == "explain" ? kt::explain(list) : "";
  }

  kt::Array make(const std::string& command, const Words& words) {
    if (command == "load") {
      std::ostringstream file;
      file << std::ifstream(words[0]).rdbuf();
      return kt::Array::from_bytes(file.str().data(), type_named(words[1]), shape_of(words, 2));
    }
    if (command == "full") {
      return kt::full(shape_of(words, 2), number_of(words[0]), type_named(words[1]));
    }
    if (command == "arange") {
      return kt::arange(number_of(words[0]), number_of(words[1]), number_of(words[2]),
                        words[3] == "None" ? std::nullopt : std::optional(type_named(words[3])));
    }
    if (command == "apply") {
      std::vector<kt::Operand> operands;
      for (const std::string& word : std::span(words).subspan(1)) {
        operands.push_back(std::isdigit(word[0]) != 0 ? kt::Operand(at(word)) : number_of(word));
      }
      return kt::apply_operation(kt::operation_named(words[0]), operands);
    }
    return derive(command, at(words[0]), words);
  }

  static kt::Array derive(const std::string& command, const kt::Array& array, const Words& words) {
    if (command == "slice") {
      std::vector<kt::Slice> slices;
      for (size_t index = 1; index < words.size(); index += 3) {
        slices.push_back({maybe(words[index]), maybe(words[index + 1]), maybe(words[index + 2])});
      }
      return array.slice(slices);
    }
    if (command == "astype" || command == "index") {
      return command == "astype" ? array.astype(type_named(words[1])) : array[std::stoll(words[1])];
    }
    if (command == "reduce") {
      return kt::reduce(words[1], array, words[2] == "None" ? kt::Axis() : std::stoll(words[2]),
                        words[3] == "True");
    }
    const kt::Shape shape = shape_of(words, 1);
    if (command == "transpose") {
      return shape.empty() ? array.transpose() : array.transpose(shape);
    }
    return command == "reshape" ? array.reshape(shape) : array.broadcast_to(shape);
  }

  std::vector<kt::Array> arrays_;
};

}  // namespace

int main() {
  Shell shell;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream stream(line);
    std::string command;
    stream >> command;
    try {
      const std::string answer =
          shell.run(command, {std::istream_iterator<std::string>(stream), {}});
      std::cout << "ok " << answer;
    } catch (const std::exception& error) {
      std::cout << "error " << error.what();
    }
    std::cout << '\0' << std::flush;
  }
}
