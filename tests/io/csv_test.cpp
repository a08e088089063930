#include <weft/io/csv.h>

#include <locale>

#include "support/helpers.h"

namespace weft {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Csv : public testing::Test {
 protected:
  CsvTable load(const std::string& contents, CsvOptions options = {}) {
    options.dtype = DType::f64;
    return load_csv(folder_.write("data.csv", contents), options);
  }

  Values values_of(const std::string& contents, const CsvOptions& options = {}) {
    return load(contents, options).values.to_vector<double>();
  }

  // Each is a way to write this one table.
  void expect_the_table(const std::vector<std::string>& files,
                        const std::vector<std::string>& columns = {"x", "y"}) {
    for (const std::string& contents : files) {
      SCOPED_TRACE(contents);
      CsvTable table;
      ASSERT_NO_THROW(table = load(contents));
      EXPECT_TRUE(is_near(table.values, tensor({2, 2}, {1.5, -2, 3, 4000.25}, DType::f64)));
      EXPECT_EQ(table.columns, columns);
    }
  }

  TemporaryFolder folder_;
};

template <class Unit>
std::string encoded(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (size_t at = 0; at < sizeof unit; ++at) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof unit - 1 - at : at));
    }
  }
  return bytes;
}

TEST_F(Csv, ReadsEverySeparatorAndLineEnd) {
  expect_the_table({
      "x,y\n1.5,-2\n3,4000.25\n",
      "x,y\r\n1.5,-2\r\n3,4000.25",
      "x,y\r1.5,-2\r3,4000.25\r\x1A",
      "x,y\r\r\n1.5,-2\r\r\n3,4000.25\r\r\n",
      "x;y\n1,5;-2\n3;4000,25\n",
      "x;y\n1.5;-2\n3;4000.25\n",
      "x\ty\n1,5\t-2\n3\t4000,25\n",
      "x|y\n1.5|-2\n3|4000.25\n",
      "  x     y\n  1.5 \t-2 \n  3   4000.25\n",
      "x , y\n 1.5 ,\t-2\n3, 4000.25 \n",
      "sep=:\nx:y\n1.5:-2\n3:4000.25\n",
      "\"x\",\"y\"\n\"1,5\", \"-2\" \n\"3\",\"4000,25\"\n",
  });
}

TEST_F(Csv, ReadsNumbersAsPeopleWriteThem) {
  expect_the_table({
      "x,y\n+1.50,-2.\n003,4.00025E+03\n",
      "x,y\n.15e1,\u22122\n3\u00A0,\"4,000.25\"\n",
      "x;y\n1,5;-2\n3;4.000,25\n",
      "x;y\n1,5;-2\n3;4\u202F000,25\n",
      "x;y\n1.5;-2\n3;4'000.25\n",
  });
  EXPECT_THAT(values_of("x\n1,5\n2\n", {.decimal = ','}), ElementsAre(1.5, 2));
  EXPECT_THAT(values_of("0.1\n5e-324\n1.7976931348623157e308\n"),
              ElementsAre(0.1, 5e-324, 1.7976931348623157e308));
}

TEST_F(Csv, FindsTheTableAmongTitlesAndEmptyCells) {
  expect_the_table({
      "\n\nx,y\n\n1.5,-2\n , \n3,4000.25\n\n\n",
      "x,y,\n1.5,-2,\n3,4000.25,,\n",
      ",,\n,x,y\n,1.5,-2\n,3,4000.25\n",
      "Results of 3 May 2024\nx,y\n1.5,-2\n3,4000.25\n",
      "2024 results;\n;\nx;y\n1,5;-2\n3;4000,25\n",
      "Results, by hand\n\nx,y\n1.5,-2\n3,4000.25\n",
      "Results, by hand, checked\n\nx,y\n1.5,-2\n3,4000.25\n",
      "# made by a script, 2\nx,y\n1.5,-2\n# a remark\n3,4000.25\n",
  });
  expect_the_table(
      {"1.5,-2\n3,4000.25\n", "Results\n1.5,-2\n3,4000.25\n", "# x y\n1.5 -2\n3 4000.25"},
      {"1", "2"});
  EXPECT_THAT(load(",\"a \"\"b\"\",\nc\"\n0,1.5\n").columns, ElementsAre("1", "a \"b\",\nc"));
}

TEST_F(Csv, ReadsEveryEncoding) {
  const std::u16string_view utf16 = u"\uFEFFé\t€😀\r\n1.5\t-2\r\n3\t4000.25\r\n";
  const std::u32string_view utf32 = U"\uFEFFé,€😀\n1.5,-2\n3,4000.25\n";
  expect_the_table({"\uFEFFé,€😀\n1.5,-2\n3,4000.25\n", encoded(utf16, false), encoded(utf16, true),
                    encoded(utf16.substr(1), false), encoded(utf16.substr(1), true),
                    encoded(utf32, false), encoded(utf32, true)},
                   {"é", "€😀"});
  expect_the_table({"\xE9;\x80\n1,5;-2\n3;4\240000,25\n"}, {"é", "€"});
  EXPECT_ERROR(load(encoded(utf16, false) + "x"), "truncated within a UTF-16 character");
}

TEST_F(Csv, WhatIsNoCharacterIsReplaced) {
  expect_the_table({"x\x81\x9D;\xFF\n1,5;-2\n3;4000,25\n"}, {"x\uFFFD\uFFFD", "ÿ"});
  std::u16string utf16 = u"\uFEFF?x,y?\n1.5,-2\n3,4000.25\n";
  std::u32string utf32(utf16.begin(), utf16.end());
  utf16[1] = 0xD800, utf16[5] = 0xDC00;
  utf32[1] = 0x110000, utf32[5] = 0xDC00;
  expect_the_table({encoded<char16_t>(utf16, false), encoded<char16_t>(utf16, true),
                    encoded<char32_t>(utf32, false), encoded<char32_t>(utf32, true)},
                   {"\uFFFDx", "y\uFFFD"});
  std::u16string cut_short = u"\uFEFFx,y\n1.5,a";
  cut_short += char16_t{0xD83D};
  EXPECT_ERROR(load(encoded<char16_t>(cut_short, false)), "'a\uFFFD' is not a number");
  // Java writes a surrogate's own bytes, which does not make the rest Windows-1252.
  EXPECT_THAT(values_of("\xED\xA0\xBD\n\u22122\n"), ElementsAre(-2));
  const std::string name(100'000, '\x80');
  EXPECT_EQ(load(name + "\n1\n").columns.at(0).size(), 3 * name.size());
}

TEST_F(Csv, WhatCanBeReadInTwoWaysNeedsAnOption) {
  EXPECT_ERROR(load("x;y\n1;1.234\n"),
               "line 2, column 2 ('y'): '1.234' may be 1.234 or 1234; the option decimal");
  EXPECT_THAT(values_of("x;y\n1;1.234\n", {.decimal = ','}), ElementsAre(1, 1234));
  EXPECT_THAT(values_of("x;y\n1.234;0,5\n"), ElementsAre(1234, 0.5));
  EXPECT_THAT(values_of("x;y\n1.234;0.123\n"), ElementsAre(1.234, 0.123));
  EXPECT_THAT(values_of("x,y\n1.234,\"1,234\"\n"), ElementsAre(1.234, 1234));
  EXPECT_ERROR(load("x,y\n1,\"1,234\"\n"), "the option decimal");

  for (const char* contents : {"1,5\n2,25\n", "x\n1,5\n2,25\n3\n", "1 500\n2 250\n"}) {
    EXPECT_ERROR(load(contents), "one number or several; the option separator") << contents;
  }
  EXPECT_THAT(values_of("1,5\n2,25\n", {.separator = ';'}), ElementsAre(1.5, 2.25));
  EXPECT_THAT(values_of("1,5\n2,25\n", {.separator = ','}), ElementsAre(1, 5, 2, 25));
  EXPECT_THAT(values_of("x,y\n1,5\n"), ElementsAre(1, 5));

  EXPECT_ERROR(load("0,1\n0.5,2\n"), "names or values; the option header");
  EXPECT_THAT(values_of("0,1\n0.5,2\n", {.header = true}), ElementsAre(0.5, 2));
  EXPECT_THAT(values_of("0,1\n0.5,2\n", {.header = false}), ElementsAre(0, 1, 0.5, 2));
}

TEST_F(Csv, NoOtherTextIsReadAsANumber) {
  for (const char* cell :
       {"abc",    "1x",         "5%",      "$5",  "(5)",    "1.2.3",   "12 34",  "1'23",
        "1e",     "--1",        "-",       ".",   "0x10",   "inf",     "-nan",   "1e999",
        "1e-999", "2024-01-02", "#DIV/0!", "\"1", "\"1\"2", "1.5 000", "1.234.5"}) {
    EXPECT_ERROR(load("x;y\n0.5;2\n3;"s + cell + "\n"),
                 "line 3, column 2 ('y'): '"s + cell + "' is not a number");
  }
  EXPECT_ERROR(load("x;y\n0.5;2\n3;1,5\n"),
               "'1,5' is not a number with the decimal mark '.' of '0.5' in line 2");
  EXPECT_ERROR(load("\"x\ny\",z\r\n\r\n1,a\r\n"), "line 4, column 2 ('z')");
}

TEST_F(Csv, NoDamagedRowIsTakenForATitleOrAHeader) {
  EXPECT_ERROR(load("l.5,2,3\n4,5,6\n"), "line 1, column 1: 'l.5' is not a number");
  EXPECT_ERROR(load("1x,2x\n4.5,5\n"), "line 1, column 1: '1x' is not a number");
  EXPECT_ERROR(load("NA,NA\n4.5,5\n"), "line 1, column 1: 'NA' holds no value");
  EXPECT_ERROR(load("x,y\nm,kg\n4.5,5\n"), "line 2, column 1 ('x'): 'm' is not a number");
  EXPECT_ERROR(load("x,y,z\nm,kg,\n4.5,5,6\n"), "line 2, column 1 ('x'): 'm' is not a number");
  EXPECT_ERROR(load("x,y\n4.5,5\n", {.header = false}), "line 1, column 1: 'x'");
  EXPECT_ERROR(load("1.5,2\n4,5,6\n7,8,9\n"),
               "line 2, column 3: the row's length is 3, but 2 in line 1");
  EXPECT_ERROR(load("x,y,z\n1.5,2,3\n4,5\n"), "line 3, column 3: the row's length is 2");
  EXPECT_ERROR(load("x,y,z\n1.5,2,\n4,5,\n"), "line 2, column 3 ('z'): the cell holds no value");
  EXPECT_ERROR(load("x\n1.5\n\n\"\"\n2\n"), "line 4, column 1 ('x'): the cell holds no value");
  EXPECT_ERROR(load("x,y\n1.5,2\nTotal,2\n"), "line 3, column 1 ('x'): 'Total'");
  EXPECT_ERROR(load("x,y\n1.5,2\nx,y\n3,4\n"), "line 3, column 1 ('x'): 'x'");
}

TEST_F(Csv, OptionsLeaveOutLinesAndColumnsAndFillGaps) {
  const CsvTable table = load("Year,2024,\nid,x,y\n\"a,b\",,1.5\n# 7,2,NA\n",
                              {.skip_lines = 1, .ignore_columns = {"id"}, .missing = kNan});
  EXPECT_TRUE(is_near(table.values, tensor({2, 2}, {kNan, 1.5, 2, kNan}, DType::f64)));
  EXPECT_THAT(table.columns, ElementsAre("x", "y"));
  EXPECT_THAT(values_of("a,1.5\nb,2\n", {.ignore_columns = {"1"}}), ElementsAre(1.5, 2));
  EXPECT_ERROR(load("x,y\n1,2\n", {.ignore_columns = {"z"}}), "'z', which is none of 'x, y'");
  EXPECT_ERROR(load("x\n1\n", {.ignore_columns = {"x"}}), "leaves no column");
  EXPECT_ERROR(load("1", {.separator = '1'}), "separator cannot be '1'");
  EXPECT_ERROR(load("1", {.decimal = ';'}), "decimal is '.' or ','");
  EXPECT_ERROR(load("1", {.skip_lines = -1}), "cannot be -1");
}

TEST_F(Csv, AColumnOfTextDoesNotMakeADecimalCommaTheSeparator) {
  for (const char* contents : {
           "Ort;Wert\nUlm;1,5\nHof;2,5\n",
           "Ort\tWert\nUlm\t1,5\nHof\t2,5\n",
           "Ort|Wert\nUlm|1,5\nHof|2,5\n",
           "Ort Wert\nUlm 1,5\nHof 2,5\n",
           "Ort Wert\nUlm 1.5\nHof 2.5\n",
           "Wert;Ort\n1,5;Ulm\n2,5;Hof\n",
           "Ort;Wert, EUR\nUlm;1,5\nHof;2,5\n",
           "Mieten\n\n\"Ort\";\"Wert\"\n\"Ulm\";1,5\n\"Hof\";2,5\n",
       }) {
    SCOPED_TRACE(contents);
    EXPECT_THAT(values_of(contents, {.ignore_columns = {"Ort"}}), ElementsAre(1.5, 2.5));
    EXPECT_ERROR(load(contents), "('Ort'): 'Ulm' is not a number");
  }
  EXPECT_ERROR(load("Ort;Wert\nUlm;1,5\n", {.ignore_columns = {"1"}}), "none of 'Ort, Wert'");
  EXPECT_THAT(values_of("Ulm;BW;1,5\nHof;BY;2,5\n", {.ignore_columns = {"1", "2"}}),
              ElementsAre(1.5, 2.5));
  EXPECT_THAT(values_of("Ort;n\nUlm;1,234,567\n", {.ignore_columns = {"Ort"}}),
              ElementsAre(1234567));
}

TEST_F(Csv, OtherSeparatorsWithinTextChangeNothing) {
  EXPECT_THAT(values_of("tags,n\na;1,5\nb;2,7\n", {.ignore_columns = {"tags"}}), ElementsAre(5, 7));
  EXPECT_THAT(values_of("My runs\nrun 1,5\nrun 2,7\n", {.ignore_columns = {"1"}}),
              ElementsAre(5, 7));
  EXPECT_THAT(values_of("Mieten, Mai\nUlm;1,5\nHof;2,5\n", {.ignore_columns = {"1"}}),
              ElementsAre(1.5, 2.5));
  EXPECT_THAT(values_of("36.5,a;b,11\n57.5,c;7,28\n", {.ignore_columns = {"2"}}),
              ElementsAre(36.5, 11, 57.5, 28));
  EXPECT_ERROR(load("first name,n\nPad 5,3\n"), "('first name'): 'Pad 5'");
}

TEST_F(Csv, BooleansAreOneAndZero) {
  for (const char* contents :
       {"a,b\nTrue,False\nFalse,True\n", "a;b\nTRUE;FALSE\nFALSE;TRUE\n", "a b\ntrue false\n0 1\n",
        "True,False\nFalse,True\n", "true,guess\nTrue,False\nFalse,True\n", "1,false\n0,true\n",
        "a,b\n\nTrue,False\nFalse,True\n", "True\nFalse\nFalse\nTrue\n",
        "False,True\n1,0\n0,1\n"}) {
    EXPECT_THAT(values_of(contents), ElementsAre(1, 0, 0, 1)) << contents;
  }
  EXPECT_THAT(values_of("Al,True\nBo,False\n", {.ignore_columns = {"1"}}), ElementsAre(1, 0));
  EXPECT_THAT(load("true,guess\n1.5,2\n").columns, ElementsAre("true", "guess"));
}

TEST_F(Csv, AHeaderIsOneCellShortWhereRowsHaveNames) {
  expect_the_table({
      "\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 3 4000.25\n",
      "\"x\",\"y\"\n\"7\",1.5,-2\n\"3\",3,4000.25\n",
      "\"x\" \"y\"\n\"Fiat 128\" 1.5 -2\n\"Volvo\" 3 4000.25\n",
      "x\ty\nalpha\t1.5\t-2\nbeta\t3\t4000.25\n",
      "Results\nx y\n1 1,5 -2\n2 3 4000,25\n",
  });
  const std::string one_column = "\"x\"\n\"1\" 1.5\n\"2\" 2.5\n";
  EXPECT_THAT(values_of(one_column), ElementsAre(1.5, 2.5));
  EXPECT_THAT(load(one_column).notes, ElementsAre(HasSubstr("left out as names of rows")));
  EXPECT_THAT(values_of("\"x\" \"kind\"\n\"1\" 1.5 \"a b\"\n\"2\" 2.5 \"c\"\n",
                        {.header = true, .ignore_columns = {"kind"}}),
              ElementsAre(1.5, 2.5));

  EXPECT_THAT(values_of("Results\n1 1.5\n2 2.5\n"), ElementsAre(1, 1.5, 2, 2.5));
  EXPECT_THAT(load("\"Results\"\n\"a\",1.5\n\"b\",2.5\n", {.ignore_columns = {"1"}}).columns,
              ElementsAre("2"));
  EXPECT_ERROR(load("x;y\n0.5;2;3\n4;5;6\n"), "the row's length is 3, but 2");
  EXPECT_ERROR(load("x,y\n1,5,2\n2,5,3\n"), "the row's length is 3, but 2");
}

TEST_F(Csv, EachGuessLeavesANote) {
  const auto expect_note = [&](const char* contents, const CsvOptions& options, int64_t rows,
                               const char* note) {
    const CsvTable table = load(contents, options);
    EXPECT_EQ(table.values.size(0), rows) << contents;
    EXPECT_THAT(table.notes, ElementsAre(HasSubstr(note))) << contents;
  };
  const CsvOptions no_id{.ignore_columns = {"id"}};
  expect_note("0\n4.5\n6\n", {}, 3, "line 1: the first row was read as values");
  expect_note("0,1,2\n7,8,9\n", {}, 2, "the option header");
  expect_note("land;2023;2024\nFR;7;8\n", {.ignore_columns = {"1"}}, 2, "the option header");
  expect_note("x\n26,25\n30,5\n", {.header = true}, 1, "line 2: numbers were read as names");
  expect_note("Ulm 1,5\nHof 2,5\n", {.ignore_columns = {"1"}}, 2, "but may be ' '");
  expect_note("x,y\n1,2\n,\n3,4\n,\n", {}, 2, "line 3 and 1 more: a row of empty cells");
  expect_note("x\n1\n\n2\n\n", {}, 2, "line 3: a blank line was skipped");
  expect_note("id,x\na,1\nb,2\nTOTAL:,3\n", no_id, 3, "line 4: a row labelled 'TOTAL:'");
  expect_note("id,x\na,1\nSubtotal,1\nb,7\n", no_id, 3, "line 3: a row labelled 'Subtotal'");
  expect_note("id,x\na,1\nb,3\nMean,2\n", no_id, 3, "line 4: a row labelled 'Mean'");
  expect_note("id,x\na,1\nb,2\nc,4.5\nYhteensä,7.5\n", no_id, 4,
              "line 5: a row that equals the sum");
  expect_note("a;b;1,5\nc;d;2,5\n", {.ignore_columns = {"1"}}, 2, "but may be ';'");

  for (const char* contents :
       {"x,y\n1,2\n\n3,4\n", "x\n0\n1\n\n", ",\nx,y\n1,2\n", "2023\n2024\n"}) {
    EXPECT_THAT(load(contents).notes, IsEmpty()) << contents;
  }
  EXPECT_THAT(load("0\n4.5\n", {.header = false}).notes, IsEmpty());
  EXPECT_THAT(load("id,x\naverage,1\nTotal Recall,2\n", no_id).notes, IsEmpty());
}

TEST_F(Csv, AHeaderMayBeLongerThanWhatIsSampled) {
  const std::string name(2 << 20, 'n');
  std::string remarks;
  for (int line = 0; line < 20; ++line) remarks += "# a remark\n";
  for (const std::string& start : {""s, remarks}) {
    const CsvTable table = load(start + name + ",y\n1.5,2\n3,4\n");
    EXPECT_TRUE(table.columns == (std::vector<std::string>{name, "y"}));
    EXPECT_THAT(table.values.to_vector<double>(), ElementsAre(1.5, 2, 3, 4));
  }
}

TEST_F(Csv, TheDefaultIsF32) {
  EXPECT_TRUE(has_same_bits(load_csv(folder_.write("a", "0.1")).values, tensor({1, 1}, {0.1})));
  EXPECT_ERROR(load_csv(folder_.write("a", "1e39")), "too large for f32");
  EXPECT_ERROR(load_csv(folder_ / "a", {.dtype = DType::i32}), "f32 or f64, not i32");
}

TEST_F(Csv, RowsFarDownStillCount) {
  std::string contents = "x;y\n";
  for (int row = 0; row < 3000; ++row) contents += "1;1.000\n";
  EXPECT_EQ(values_of(contents + "2;0,5\n").at(1), 1000);
  EXPECT_ERROR(load(contents + "2;3;4\n"), "line 3002, column 3");
}

TEST_F(Csv, TheLocaleMakesNoDifference) {
  struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::locale old = std::locale::global({std::locale::classic(), new DecimalComma});
  expect_the_table({"x,y\n1.5,-2\n3,4000.25\n"});
  std::locale::global(old);
}

TEST_F(Csv, FilesWithoutATableAreNamed) {
  for (const char* contents : {"", "\n,,\n", "x,y\n", "sep=;", "# a remark"}) {
    EXPECT_ERROR(load(contents), "no rows of numbers") << contents;
  }
  EXPECT_ERROR(load("x,y\n", {.ignore_columns = {"x"}}), "no rows of numbers");
  EXPECT_ERROR(load("PK\3\4"), "export it as CSV");
  EXPECT_ERROR(load("\x1F\x8B\x08"), "gzipped");
  EXPECT_ERROR(load("1,2\n3,\0"s), "line 2 has a zero byte");
}

}  // namespace
}  // namespace weft
