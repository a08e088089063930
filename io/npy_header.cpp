#include <weft/io/file_errors.h>
#include <weft/io/npy_header.h>

#include <charconv>
#include <set>

namespace weft::detail {
namespace {

// Reads the few kinds of Python literal that a header holds.
class Literals {
 public:
  explicit Literals(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail_expecting(excerpt(token));
  }

  void expect_end() {
    skip_spaces();
    if (!rest_.empty()) fail_expecting("its end");
  }

  /// Calls `item` for each item of a list, which may end in a comma.
  template <class Item>
  void items(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!take(close)) {
      item();
      if (!take(",")) return expect(close);
    }
  }

  std::string string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) fail_expecting("a string");
    std::string text(rest_.substr(0, length));
    rest_.remove_prefix(length + 1);
    return text;
  }

  bool boolean() {
    if (take("True")) return true;
    if (!take("False")) fail_expecting("True or False");
    return false;
  }

  int64_t size() {
    skip_spaces();
    int64_t value = -1;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    if (value < 0) fail_expecting("a size in [0, 2^63)");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2's long integers.
    return value;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    fail("the header is damaged: expected {} at {}", what, excerpt(rest_.substr(0, 20)));
  }

  std::string_view rest_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  NpyHeader header;
  Literals literals(text);
  std::set<std::string> keys;
  literals.items("{", "}", [&] {
    const std::string key = literals.string();
    if (!keys.insert(key).second) fail("the header has the key {} twice", excerpt(key));
    literals.expect(":");
    if (key == "descr") {
      if (literals.take("[")) fail("Weft has no structured arrays: save each field by itself");
      header.descr = literals.string();
    } else if (key == "fortran_order") {
      header.fortran_order = literals.boolean();
    } else if (key == "shape") {
      literals.items("(", ")", [&] { header.shape.push_back(literals.size()); });
    } else {
      fail("the header has the unknown key {}", excerpt(key));
    }
  });
  literals.expect_end();
  for (const char* key : {"descr", "fortran_order", "shape"}) {
    if (!keys.contains(key)) fail("the header has no {}", key);
  }
  return header;
}

std::string print_npy_header(const NpyHeader& header) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}", header.descr,
                     header.fortran_order ? "True" : "False", fmt::join(header.shape, ", "),
                     header.shape.size() == 1 ? "," : "");
}

}  // namespace weft::detail
