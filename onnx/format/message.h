// protozero's reader, with the checks that it leaves to assertions.
#pragma once

#include <weft/graph/format.h>
#include <weft/onnx/format/fields.h>

#include <protozero/pbf_reader.hpp>

#include <string>

namespace weft::detail::onnx {

class MessageField {
 public:
  explicit MessageField(protozero::pbf_reader& reader) : reader_(reader) {}

  int64_t integer() {
    take(protozero::pbf_wire_type::varint);
    return reader_.get_int64();
  }

  /// A string's bytes, or those of a message.
  std::string_view bytes() {
    take(protozero::pbf_wire_type::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }

  std::string text() { return std::string(bytes()); }

  /// Calls `visit` with each number of a field that may be packed. `T` is i64, f32 or f64.
  template <class T, class Visit>
  void for_each(const Visit& visit) {
    using enum protozero::pbf_wire_type;
    const bool is_packed = reader_.wire_type() == length_delimited;
    const auto visit_all = [&](const auto& values) {
      for (const T value : values) visit(value);
    };
    if constexpr (std::same_as<T, int64_t>) {
      take(is_packed ? length_delimited : varint);
      is_packed ? visit_all(reader_.get_packed_int64()) : visit(reader_.get_int64());
    } else {
      take(is_packed ? length_delimited : sizeof(T) == 4 ? fixed32 : fixed64);
      if (is_packed && protozero::pbf_reader(reader_).get_view().size() % sizeof(T) != 0)
        fail("it is damaged: a list of floats ends within a number");
      if constexpr (std::same_as<T, float>) {
        is_packed ? visit_all(reader_.get_packed_float()) : visit(reader_.get_float());
      } else {
        is_packed ? visit_all(reader_.get_packed_double()) : visit(reader_.get_double());
      }
    }
  }

  bool was_taken() const { return was_taken_; }

 private:
  void take(protozero::pbf_wire_type expected) {
    if (reader_.wire_type() != expected)
      fail("it is damaged, or no ONNX file: field {} has the wrong encoding", reader_.tag());
    was_taken_ = true;
  }

  protozero::pbf_reader& reader_;
  bool was_taken_ = false;
};

/// Calls `visit(tag, field)` for each field of `message`, and skips those that it does not read.
template <class Tag, class Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
      MessageField field(reader);
      visit(static_cast<Tag>(reader.tag()), field);
      if (!field.was_taken()) reader.skip();
    }
  } catch (const protozero::end_of_buffer_exception&) {
    fail("it is truncated, or no ONNX file: a field goes beyond the end");
  } catch (const protozero::exception&) {
    fail("it is damaged, or no ONNX file: its bytes are no protocol buffer");
  }
}

/// A key and its value.
inline std::pair<std::string_view, std::string_view> read_entry(std::string_view message) {
  std::pair<std::string_view, std::string_view> entry;
  for_each_field<EntryField>(message, [&](EntryField tag, MessageField& field) {
    if (tag == EntryField::key) entry.first = field.bytes();
    if (tag == EntryField::value) entry.second = field.bytes();
  });
  return entry;
}

}  // namespace weft::detail::onnx
