#pragma once

#include <weft/graph/format.h>
#include <weft/onnx/format/model.h>

#include <set>

namespace weft::detail::onnx {

class Scope;

using ResolvedAttributes = std::map<std::string, const Attribute*, std::less<>>;

/// One use of an op, as its function in the table sees it. It notes what that function reads, so
/// that an input or an attribute which Weft does not know is refused and not ignored.
class Call {
 public:
  Call(Scope& scope, const Operation& operation, const ResolvedAttributes& attributes, Nodes inputs)
      : scope_(scope),
        operation_(operation),
        attributes_(attributes),
        inputs_(std::move(inputs)),
        was_read_(inputs_.size()) {}

  Scope& scope() const { return scope_; }
  int64_t opset() const;

  size_t input_count() const { return inputs_.size(); }
  bool has(size_t input) const { return input < inputs_.size() && inputs_[input].has_value(); }
  /// Throws if it is left out.
  const Node& operator[](size_t input);
  /// Empty if it is left out.
  Node optional(size_t input) { return has(input) ? (*this)[input] : Node(); }
  Nodes inputs_from(size_t first);
  /// The elements of a short list.
  Nodes scalars(size_t input);
  /// Of an input with one element.
  Node scalar(size_t input);
  /// The integers that were this attribute before `since`, and are this input from then on.
  std::optional<Nodes> listed(const char* attribute, size_t input, int64_t since);
  /// A constant in place of `node`, if it depends on nothing else.
  Node folded(const Node& node) const;

  /// Returns `result`, and notes for merging that the op worked along these axes of input 0.
  Node worked_along(const Nodes& axes, const Node& result) const;

  size_t output_count() const { return operation_.outputs.size(); }
  bool wants(size_t output) const {
    return output < output_count() && !operation_.outputs[output].empty();
  }

  /// Null if the attribute is missing. Throws if it is of another kind.
  template <class T>
  const T* find(const char* name) {
    const Attribute* attribute = take(name);
    if (attribute != nullptr && !std::holds_alternative<T>(*attribute))
      fail("its attribute '{}' is of the wrong kind", name);
    return std::get_if<T>(attribute);
  }
  template <class T>
  const T& required(const char* name) {
    const T* value = find<T>(name);
    if (value == nullptr) fail("it lacks the attribute '{}'", name);
    return *value;
  }
  template <class T>
  T get(const char* name, T otherwise) {
    const T* value = find<T>(name);
    return value != nullptr ? *value : otherwise;
  }
  int64_t integer(const char* name, int64_t otherwise) { return get(name, otherwise); }
  bool flag(const char* name, bool otherwise = false) {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  double real(const char* name, float otherwise) { return get(name, otherwise); }
  /// A text that must be one of `choices`. The first is the default.
  std::string_view choice(const char* name, std::initializer_list<std::string_view> choices);
  /// For attributes that change nothing in Weft.
  void ignore(std::initializer_list<const char*> names);

  void require_all_read() const;

 private:
  const Attribute* take(const char* name);

  Scope& scope_;
  const Operation& operation_;
  const ResolvedAttributes& attributes_;
  Nodes inputs_;
  std::vector<bool> was_read_;
  std::set<std::string_view> taken_;
};

}  // namespace weft::detail::onnx
