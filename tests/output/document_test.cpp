#include "output/document.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

namespace kerntap::tool {
namespace {

struct Times {
  int64_t total_ns = 0;
};

struct Counted {
  uint64_t calls = 0;
  uint64_t failed = 0;
};

struct Item : Counted {
  std::string name;
  std::optional<Times> times;
};

ColumnList<Item> item_columns() {
  const ColumnList<Counted> counts = {
      {"calls", "CALLS", Unit::kCount, &Counted::calls, {.drop_rank = 1}},
      {"failed", "FAILED", Unit::kCount, &Counted::failed, {.hide = Hide::kIfAllZero}}};
  const ColumnList<Times> times = {{"total_ns", "IN ALL", Unit::kNanoseconds, &Times::total_ns}};
  const ColumnList<Item> name = {{"name", "NAME", Unit::kText, &Item::name, {.is_label = true}}};
  return name + counts + times.within<Item>(&Item::times);
}

std::vector<Item> two_items() {
  return {{{1200}, "saxpy", Times{2500}}, {{3}, "scale", std::nullopt}};
}

Document example(std::vector<Item> items = two_items()) {
  Document document;
  document.field("count", items.size());
  document.sentence("Items of " + literal("my_trace") + ":");
  document.table(item_columns(), std::move(items), {.key = "items", .is_main = true});
  document.gap();
  document.notice("One was lost; run `kerntap doctor`.");
  return document;
}

TEST(Document, TableShowsUnitsAndPutsTheLabelLast) {
  EXPECT_EQ(document_text(example(), {}),
            "Items of my_trace:\n\n"
            "CALLS   IN ALL  NAME\n"
            "1,200  2.50 µs  saxpy\n"
            "    3        -  scale\n\n"
            "One was lost; run `kerntap doctor`.\n");
}

TEST(Document, FormatsForProgramsHaveEveryKeyAndExactNumbers) {
  const std::string first = R"({"name":"saxpy","calls":1200,"failed":0,"total_ns":2500})";
  const std::string second = R"({"name":"scale","calls":3,"failed":0,"total_ns":null})";
  EXPECT_EQ(document_text(example(), {Format::kJson}),
            "{\n  \"count\": 2,\n  \"items\": [\n    " + first + ",\n    " + second + "\n  ]\n}\n");
  EXPECT_EQ(document_text(example(), {Format::kJsonLines}), first + '\n' + second + '\n');
  EXPECT_EQ(document_text(example(), {Format::kCsv}),
            "name,calls,failed,total_ns\nsaxpy,1200,0,2500\nscale,3,0,\n");
  EXPECT_EQ(example().notices(), std::vector<std::string>{"One was lost; run `kerntap doctor`."});
}

TEST(Document, MarkdownPutsTheLabelFirst) {
  EXPECT_EQ(document_text(example(), {Format::kMarkdown}),
            "Items of `my_trace`:\n\n"
            "| Name | Calls | In all |\n|---|--:|--:|\n"
            "| `saxpy` | 1,200 | 2.50 µs |\n| `scale` | 3 | - |\n\n"
            "One was lost; run `kerntap doctor`.\n");
}

TEST(Document, UsersTextStaysTextInEveryFormat) {
  const auto text = [](Format format) {
    return document_text(example({{{1}, "=a|\x1b\x01\"", std::nullopt}}), {format});
  };
  EXPECT_NE(text(Format::kTable).find(R"(=a|\x1b\x01")"), std::string::npos);
  EXPECT_NE(text(Format::kCsv).find(R"("'=a|\x1b\x01""",1)"), std::string::npos);
  EXPECT_NE(text(Format::kJson).find(R"("=a|\u001b\u0001\"")"), std::string::npos);
  EXPECT_NE(text(Format::kMarkdown).find("<code>&#61;a&#124;&#92;x1b"), std::string::npos);
  EXPECT_EQ(markdown_text("see @me at https://a.b <b> " + strong("now")),
            "see `@me` at `https://a.b` `<b>` **now**");
  EXPECT_EQ(markdown_block("```\n"), "``````text\n```\n``````\n");
}

TEST(Document, NarrowTableDropsColumnsAndSaysWhatRowsItLeftOut) {
  Document document;
  document.table(item_columns(), two_items(), {.max_rows = 1, .lister = "`x`"});
  EXPECT_EQ(document_text(document, {.width = 18}),
            " IN ALL  NAME\n2.50 µs  saxpy\n… and 1 more; `x`\n  lists them all\n");
}

TEST(Document, WithoutKeysJsonIsAnArrayAndWithoutMainTableCsvHasTheFields) {
  Document rows;
  rows.table(item_columns().without({"failed", "IN ALL"}),
             [](const auto& visit) { visit(two_items()[0]); }, {.is_main = true});
  EXPECT_EQ(document_text(rows, {Format::kJson}), "[\n{\"name\":\"saxpy\",\"calls\":1200}\n]\n");
  Document fields;
  fields.fields({{"a", 1}, {"b", List{1, 2}}});
  EXPECT_EQ(document_text(fields, {Format::kCsv}), "a,b\n1,\"[1,2]\"\n");
}

TEST(Document, LeavesOutKeysThatARowLacks) {
  const ColumnList<Item> columns =
      Column<Item>("calls", &Item::calls).present_if([](const Item& item) {
        return item.calls > 9;
      });
  Document document;
  document.table(columns, two_items(), {.is_main = true});
  EXPECT_EQ(document_text(document, {Format::kJsonLines}), "{\"calls\":1200}\n{}\n");
}

}  // namespace
}  // namespace kerntap::tool
