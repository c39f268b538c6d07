#include "output/columnar.hpp"

#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <string>

namespace kerntap::tool {
namespace {

struct Row {
  std::optional<int64_t> time_ns;
  uint64_t kind = 0;
};

TEST(ColumnarBatch, StoresOnlyKnownNumbersInTheFewestBytes) {
  const ColumnList<Row> columns = {{"time_ns", Unit::kNanoseconds, &Row::time_ns}};
  ColumnarBatch batch(columns.erased());
  for (const Row& row : {Row{1000}, Row{}, Row{1300}, Row{}}) {
    batch.add(&row, 7);
  }
  const std::string bytes = batch.take();
  EXPECT_NE(bytes.find(R"("order":{"size":4,"known":4,"least":7,"width":0})"), std::string::npos);
  EXPECT_NE(bytes.find(R"({"size":4,"known":2,"least":1000,"width":2})"), std::string::npos);
  EXPECT_EQ(bytes.substr(bytes.find('\n') + 1), std::string("\0\0\x2c\1\0\1\0\1", 8));
  EXPECT_EQ(batch.take(), "");
}

TEST(ColumnarBatch, ComputesAGroupOnceForEachFingerprintAndSharesRecords) {
  int computed = 0;
  const Column<Row> column("args", [&computed](const Row& row) {
    ++computed;
    return List{Record{{"same", 1}}, Record{{"own", row.kind}}};
  });
  ColumnarBatch batch(std::vector<ColumnarBatch::Source>{{column, 1}});
  for (uint64_t index = 0; index < 100; ++index) {
    const Row row{.kind = index % 2};
    EXPECT_EQ(batch.add(&row, 0, std::array{row.kind}), index < 2);
  }
  const std::string bytes = batch.take();
  EXPECT_EQ(computed, 2);
  EXPECT_NE(bytes.find(R"("lists":[[1,2],[1,3]])"), std::string::npos);
  EXPECT_NE(bytes.find("\n{\"same\":1}\n{\"own\":0}\n{\"own\":1}\n"), std::string::npos);
}

}  // namespace
}  // namespace kerntap::tool
