#include "replay/project/project.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "replay/private_files.hpp"
#include "replay/request.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): templates.S defines them.
extern "C" const char kerntap_project_cuda[];
extern "C" const char kerntap_project_launch[];
extern "C" const char kerntap_project_opencl[];
extern "C" const char kerntap_project_shared[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace kerntap::replay {
namespace {

namespace fs = std::filesystem;
using capture::Argument;
using capture::Contents;

constexpr std::string_view kMakefile = R"(# `make run` builds the reproducer and runs it.
{}
reproducer: main.cpp launch.hpp shared.hpp
	$(CXX) -std=c++17 -O2 -g $(CXXFLAGS) {} -o $@

run: reproducer
	./reproducer

.PHONY: run
)";

constexpr std::string_view kReadme =
    R"({}
This folder runs that launch again, on the memory that it had in the program.

Run `make run`. That needs a C++17 compiler and {}.
It exits with 0 if the results match, with 1 if they differ or the kernel fails, and with 2 if it
cannot start the kernel. launch.hpp has the sizes and the arguments.

data/ holds the program's own data. Look at it before you pass this folder on.
)";

/// A C++ expression for any bytes. Nothing in them can end the literal, or a line.
std::string cpp_string(std::string_view bytes) {
  std::string text;
  for (const char letter : bytes) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                          std::string_view(" _-=./").find(letter) != std::string_view::npos;
    text += is_plain ? std::string(1, letter)
                     : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return fmt::format("std::string(\"{}\", {})", text, bytes.size());
}

std::string cpp_list(const auto& numbers) {
  return fmt::format("{{{}}}", fmt::join(numbers, ", "));
}

bool is_changed(const read::Capture& capture, size_t region) {
  const auto key = [](const capture::Block& block) { return std::pair(block.index, block.hash); };
  return capture.has_reference() &&
         !std::ranges::equal(capture.start.regions[region].before.blocks,
                             capture.end.after[region].blocks, {}, key, key);
}

std::string argument_row(const Argument& argument) {
  constexpr std::array kForms = {"kValue", "kPointer", "kLocal", "kBuffer", "kImage", "kSampler"};
  const capture::Image& image = argument.image;
  const std::vector<uint64_t> details =
      argument.form == Argument::Form::kImage
          ? std::vector{image.channel_order, image.channel_type, image.type,       image.width,
                        image.height,        image.depth,        image.array_size, image.row_pitch}
          : argument.sampler;
  return fmt::format("    {{Argument::{}, {}, {}, {}, {}, {}}},\n",
                     kForms.at(static_cast<size_t>(argument.form)), cpp_string(argument.value),
                     argument.region, argument.offset, argument.bytes, cpp_list(details));
}

std::string launch_header(const read::Capture& capture) {
  constexpr std::array kKinds = {"kDevice", "kManaged", "kHost", "kVariable",
                                 "kShared", "kBuffer",  "kImage"};
  const capture::Start& start = capture.start;
  std::string text = kerntap_project_launch;
  for (const auto& [name, value] :
       {std::pair("kKernel", &start.symbol), std::pair("kDevice", &start.device),
        std::pair("kOptions", &start.options)}) {
    text += fmt::format("const std::string {} = {};\n", name, cpp_string(*value));
  }
  for (const auto& [name, extents] :
       {std::pair("kGrid", &start.grid), std::pair("kBlock", &start.block),
        std::pair("kOffset", &start.offset)}) {
    text += fmt::format("const std::vector<size_t> {} = {};\n", name, cpp_list(*extents));
  }
  text += fmt::format(
      "const unsigned kDynamicSharedBytes = {};\nconst bool kHasReference = {};\n"
      "const bool kKilledProgram = {};\n\nconst std::vector<Region> kRegions = {{\n",
      start.dynamic_shared_bytes, capture.has_reference(),
      capture.end.kind == capture::End::Kind::kMissing);
  for (size_t index = 0; index < start.regions.size(); ++index) {
    const capture::Region& region = start.regions[index];
    text += fmt::format("    {{Region::{}, {:#x}, {}, {}, {}, {}}},\n",
                        kKinds.at(static_cast<size_t>(region.kind)), region.address, region.bytes(),
                        is_changed(capture, index), cpp_string(region.name),
                        cpp_list(region.loaded_addresses));
  }
  text += "};\n\nconst std::vector<Void> kVoids = {\n";
  for (const auto& [address, bytes] : capture.voids) {
    text += fmt::format("    {{{:#x}, {}}},\n", address, bytes);
  }
  text += "};\n\nconst std::vector<Argument> kArguments = {\n";
  for (const Argument& argument : start.arguments) {
    text += argument_row(argument);
  }
  text += "};\n\nconst std::vector<Setting> kSettings = {\n";
  for (const capture::Setting& setting : start.settings) {
    text += fmt::format("    {{Setting::Kind({}), {}, {}}},\n", static_cast<int>(setting.kind),
                        setting.id, cpp_list(setting.values));
  }
  return text + "};\n";
}

/// Zeros at the end are left out.
void write_data(const read::BlockFile& blocks, const Contents& contents, const fs::path& path) {
  PrivateFile file(path);
  for (const capture::Block& block : contents.blocks) {
    const uint64_t offset = block.index * capture::kBlockBytes;
    file.write_at(offset, blocks.part(contents, offset,
                                      std::min(capture::kBlockBytes, contents.bytes - offset)));
  }
}

}  // namespace

void write_project(const read::Capture& capture, const std::string& introduction,
                   const fs::path& folder) {
  const read::BlockFile blocks(capture);
  const capture::Start& start = capture.start;
  if (std::error_code error; fs::exists(folder, error) && !fs::is_empty(folder, error)) {
    throw ReplayError(folder.string() + ": is not empty; give --export a new folder");
  }
  make_private_folder(folder);
  make_private_folder(folder / "data");
  const auto write = [&folder](const char* name, std::string_view text) {
    PrivateFile(folder / name).append(text);
  };
  for (size_t index = 0; index < start.regions.size(); ++index) {
    write_data(blocks, start.regions[index].before,
               folder / fmt::format("data/{}.before.bin", index));
    if (is_changed(capture, index)) {
      write_data(blocks, capture.end.after[index],
                 folder / fmt::format("data/{}.after.bin", index));
    }
  }
  const bool is_of_cuda = capture.is_of_cuda();
  write(is_of_cuda ? "kernel.cubin" : "kernel.bin", blocks.whole(start.binary));
  if (start.source.bytes > 0) {
    for (const char* name : {"kernel.cl", "data/original.cl"}) {
      write(name, blocks.whole(start.source));
    }
  }
  write("main.cpp", is_of_cuda ? kerntap_project_cuda : kerntap_project_opencl);
  write("shared.hpp", kerntap_project_shared);
  write("launch.hpp", launch_header(capture));
  write("Makefile",
        is_of_cuda
            ? fmt::format(kMakefile, "CUDA_HOME ?= /usr/local/cuda\n",
                          "-I$(CUDA_HOME)/include main.cpp -L$(CUDA_HOME)/lib64/stubs -lcuda")
            : fmt::format(kMakefile, "", "main.cpp -lOpenCL"));
  write("README.txt",
        fmt::format(kReadme, introduction,
                    is_of_cuda ? "the headers of a CUDA toolkit, which CUDA_HOME names"
                               : "OpenCL's headers and loader"));
}

}  // namespace kerntap::replay
