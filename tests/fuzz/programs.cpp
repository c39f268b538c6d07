// What is read of other people's programs: the name of a library's function, and after a newline
// the headers of an executable.
#include "fuzz/target.hpp"
#include "run/preload.hpp"
#include "taps/blas/routines/symbol_name.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap;
  const std::string name = take_until(input, '\n');
  for (const auto& variant : {blas::recognize(name), blas::recognize_undecorated(name)}) {
    expect(!variant || !variant->plain_name().empty());
  }
  expect(!blas::has_wide_integers(name) || name.find("64") != std::string::npos);
  const auto program = scratch_file("program", input);
  const tool::PreloadObstacle obstacle = tool::find_preload_obstacle("/watcher.so", program);
  expect(!tool::links_to_kerntap(program) || input.find("libkerntap_") != std::string_view::npos);
  expect(obstacle.cause.empty() || input.starts_with("\177ELF"));
}
