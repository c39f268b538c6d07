// A sample table. Whatever is read from it must fit, and the model must load again.
#include "read/tables/sample_table.hpp"

#include <sstream>

#include "features/models/models.hpp"
#include "fuzz/target.hpp"
#include "model/entry.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap;
  std::istringstream text{std::string(input)};
  tool::SampleGroups groups;
  try {
    tool::add_samples(groups, read::SampleTable::read(text, {}));
  } catch (const read::TableError& error) {
    expect(error.what()[0] != '\0');
    return;
  }
  const std::vector<tool::ModelFit> fits = tool::fit_models(std::move(groups));
  expect(tool::document_text(tool::fits_document(fits), {}).find('\x1b') == std::string::npos);
  for (const tool::ModelFit& fit : fits) {
    expect(fit.shortfall || model::parse_file(model::file_text({&fit.entry, 1})).size() == 1);
  }
}
