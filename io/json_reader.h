#pragma once

#include <weft/io/file_errors.h>

#include <nlohmann/json.hpp>

namespace weft::detail {

/// Takes the parser's events one by one. A document tree would lose duplicate keys, and would take
/// many times the text's size before anything is checked.
class JsonReader : public nlohmann::json_sax<nlohmann::json> {
 public:
  static constexpr int kMaxDepth = 16;
  static constexpr size_t kMaxKeys = 1'000'000;

  /// `subject` names the text in errors, as in "the header".
  explicit JsonReader(std::string_view subject) : subject_(subject) {}

  void parse(std::string_view text) {
    // The parser would take a zero byte for the end, and ignore the rest.
    if (const size_t zero = text.find('\0'); zero != std::string_view::npos) fail_at(zero + 1);
    nlohmann::json::sax_parse(text, this);
  }

  bool start_object(size_t /*size*/) override { return other_value() && descend(); }
  bool end_object() override { return ascend(); }
  bool start_array(size_t /*size*/) override { return other_value() && descend(); }
  bool end_array() override { return ascend(); }
  bool string(std::string& /*text*/) override { return other_value(); }
  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool number_unsigned(uint64_t /*value*/) override { return other_value(); }
  bool number_integer(int64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return other_value();
  }
  bool binary(binary_t& /*value*/) override { return other_value(); }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    fail_at(position);
  }

 protected:
  /// For a value that the reader has no use for: throws, or returns true to pass over it.
  virtual bool other_value() const = 0;

  bool descend() {
    if (++depth_ > kMaxDepth) fail("{} is nested more than {} deep", subject_, kMaxDepth);
    return true;
  }

  bool ascend() {
    --depth_;
    return true;
  }

  int depth_ = 0;

 private:
  [[noreturn]] void fail_at(size_t position) const {
    fail("{} is not valid JSON at its byte {}", subject_, position);
  }

  std::string_view subject_;
};

}  // namespace weft::detail
