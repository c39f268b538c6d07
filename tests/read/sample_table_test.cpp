#include "read/tables/sample_table.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sstream>

namespace kerntap::test {
namespace {

/// Its rows, or else the message that refuses it.
std::string table_rows(const std::string& text, const read::TableOptions& options = {}) {
  std::istringstream stream(text);
  std::string out;
  try {
    for (const auto& [key, rows] : read::SampleTable::read(stream, options).rows) {
      for (const auto& row : rows) {
        out += fmt::format("{}{} {} {:g};", key.kernel, key.precision, fmt::join(row.sizes, " "),
                           row.seconds);
      }
    }
  } catch (const read::TableError& error) {
    return error.what();
  }
  return out;
}

TEST(SampleTable, EveryWayOfSavingItGivesTheSameRows) {
  for (const char* text : {
           "kernel,m,n,k,time\ng,2048,8,4,0.0015\n",
           "\xef\xbb\xbfKernel;M;N;K;Time\r\n\r\n;;;;\r\ng;2048;8;4;0,0015",
           "Timings, of Monday\n\nTIME\tK\tN\tM\tKERNEL\n1.5E-03\t4\t8\t2048\tg\n",
           "sep=,\rkernel, m, n, k, time (ms), note\r g , 2048, 8, 4, 1.5,\"two\rlines\"\r",
           "\"kernel\",\"m\",\"n\",\"k\",\"time\"\n\"g\",\"2.048\",\"8\",\"4\",\"0,0015\"\n",
           ",kernel,m,n,k,time,,\n0,g,\"2,048\",8.0,4,1.5 ms,,\n# the end\n",
           "kernel;m;n;k;time\nkernel;m;n;k;time\ng;2\u00a0048;8;4;1,5e-3\n",
           "# kernel, m, n, k, time\nkernel;m;n;k;time;\ng;2048;8;4;0.0015;7\n",
           "kernel,m,n,k,time,unit\ng,2048,8,4,1.5,ms,a remark\n",
           "kernel,m,n,k,Seconds\ng,2048,8,4,0.0015\n",
           "kernel,m,n,k,runtime_ms,time_of_day\ng,2048,8,4,1.5,9\n",
           "kernel,m,n,k,time_step,time (ms)\ng,2048,8,4,9,1.5\n",
           "kernel,m,n,k,duration_ns\ng,2048,8,4,1500000\n",
           "kernel,m,n,k,Elapsed time (us)\ng,2048,8,4,1500\n",
           "kernel,m,n,k,seconds,duration,time\ng,2048,8,4,7,8,0.0015\n",
           "arch,M,N,K,us,kernelName\nsm90,2048,8,4,1500,g\n",
           "Name,Kernel Name,m,n,k,time\nrun 1,g,2048,8,4,0.0015\n",
           "routine,m,n,k,flops,time\ng,2048,8,4,131072,0.0015\n",
           "kernel,m,n,k,time\n,-,-,-,[ms]\ng,2048,8,4,1.5\n",
           "```csv\nkernel,m,n,k,us\n,-,-,-,-\ng,2048,8,4,1500\n```\n",
           "op,kernel,m,n,k,time\nN,g,2048,8,4,0.0015\n",
       }) {
    EXPECT_EQ(table_rows(text), "g 2048 8 4 0.0015;") << text;
  }
}

TEST(SampleTable, ARefusalNamesTheLineAndTheCause) {
  const std::string header = "Title\nkernel,m,n,k,time\n";
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {header + "g,1,2,3,0,5\n", "line 3: it has 6 cells and the header 5"},
           {"kernel;m;n;time\ng;1;;2;3\n", "line 2: it has 5 cells and the header 4"},
           {"kernel\tm\ttime\ng\t\t1\t2\n", "line 2: it has 4 cells and the header 3"},
           {"kernel,m,time,note\ng,1,1,004,ok\n", "line 2: it has 5 cells and the header 4"},
           {"kernel,m,time,note\ng,1,1,\"\ng,2,2,\"\n", "line 2: a quote opens here"},
           {"kernel;m;time\ng;1;0.84\ng;2;6,713\n", "line 3: the ',' in its time may set off"},
           {header + "\ng,1,2,3\n", "line 4: it has only 4"},
           {header + "g,1,x,3,1\n", "line 3: n is 'x', which is no number"},
           {header + "g,1,2,3,-1\n", "line 3: time is -1, which is negative"},
           {header + "g,1.5,2,3,1\n", "line 3: m is 1.5; it must be a whole number"},
           {header + "\"g,1,2,3,1\n", "line 3: a quote is never closed"},
           {header + "Total,,,,9\n", "line 3: 'Total' has no size"},
           {"kernel,m,n,k\n", "line 1: the header has no column named time"},
           {"kernel,m,s\n", "line 1: the header has no column named time"},
           {"kernel,m,time,time_ms\n", "line 1: both 'time' and 'time_ms' may be the time"},
           {"kernel,m,time,Time\n", "line 1: two columns are named time"},
           {"name,op,m,time\n", "line 1: both 'name' and 'op' may be the kernel; choose one with"},
           {"kernel,size,time\n", "line 1: the header has no column named m, n, bytes, threads"},
           {"m,time\n,9\n", "line 2: it has no size"},
           {"flops,time\nmany,9\n", "line 2: flops is 'many', which is no number"},
           {"kernel,m,ns,time (min)\n", "line 1: the unit in 'time (min)' is not"},
           {"kernel,m,seconds,ms\n", "line 1: both 'seconds' and 'ms' may be the time"},
           {"kernel,m,runtime,seconds\n", "line 1: both 'runtime' and 'seconds' may be the time"},
           {"kernel,m,time_step,ms\n",
            "line 1: the unit in 'time_step' is not s, ms, us or ns; name the time with --column"},
           {"kernel,m,M,time\n", "line 1: two columns are named m"},
           {"kernel,m,time (cycles)\n", "line 1: the unit in 'time (cycles)'"},
           {"kernel;m;time\ng;1;1,250\n", "line 2: the ',' in its time may set off decimals"},
           {std::string("\xff\xfek\0e\0", 6), "line 1: this is not UTF-8 text"},
       }) {
    EXPECT_EQ(table_rows(text).substr(0, message.size()), message);
  }
  EXPECT_EQ(table_rows("kernel;m;time\ng;1;1,250\n", {.decimal_mark = ','}), "g 1 0 0 1.25;");
}

TEST(SampleTable, WithoutAKernelColumnAllRowsGetTheGivenName) {
  // The first sample has the names of a size and of a unit, and the header comes again.
  EXPECT_EQ(table_rows("trans,m,time,unit\nN,8,1.5,ms\nunit,time,m\nus,2,9\n", {.kernel = "g"}),
            "g 8 0 0 0.0015;g 9 0 0 2e-06;");
}

TEST(SampleTable, ColumnsThatTheUserNamesComeBeforeTheHeadersOwn) {
  using Header = read::SampleHeader;
  const auto rows = [](const Header::Hints& hints) {
    return table_rows("kernel,Algo,m,n,ops,time,latency_us,best,t (cycles)\nf,g,1,2,30,4,5,6,7\n",
                      {.hints = hints, .kernel = "file"});
  };
  EXPECT_EQ(rows({{{Header::kKernel, "algo"}}}), "g 1 2 0 4;");
  EXPECT_EQ(rows({{{Header::kKernel, ""}}}), "file 1 2 0 4;");
  EXPECT_EQ(rows({{{Header::kM, "n"}, {Header::kN, "m"}, {Header::kK, "m"}}}), "f 2 1 1 4;");
  EXPECT_EQ(rows({{{Header::kFlops, "ops"}}}), "f 30 0 0 4;");
  EXPECT_EQ(rows({{{Header::kTime, "latency_us"}}, 1e-3}), "f 1 2 0 5e-06;");
  EXPECT_EQ(rows({{{Header::kTime, "best"}}, 1e-3}), "f 1 2 0 0.006;");
  EXPECT_EQ(rows({{{Header::kDevice, "gpu"}}}),
            "line 1: the header has no column named 'gpu', which --column names");
  EXPECT_TRUE(rows({{{Header::kTime, "t (cycles)"}}}).starts_with("line 1: the unit in"));
}

TEST(SampleTable, PastixIdsAreNamedInEitherNumbering) {
  const std::string top = "# CPU Model data\n# Precision: 1 - d - double real\nKernel;M;N;K;Time\n";
  EXPECT_EQ(table_rows(top + "2;9;0;0;1e-6\n14;1;2;3;2e-6\n"),
            "gemmcblk1d1df64 1 2 3 2e-06;potrff64 9 0 0 1e-06;");
  const std::string no_id(30, '9');
  EXPECT_EQ(table_rows(top + no_id + ";1;2;3;2e-6\n"), no_id + "f64 1 2 3 2e-06;");
  EXPECT_EQ(table_rows(top + "12;1;2;3;2e-6\n"), "gemmcblk1d1df64 1 2 3 2e-06;");
  EXPECT_EQ(table_rows(top + "14;1;2;3;2e-6\n", {.pastix_version = read::pastix::Version::kSixOne}),
            "gemmcblk2d2df64 1 2 3 2e-06;");
}

}  // namespace
}  // namespace kerntap::test
