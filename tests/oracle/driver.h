// Runs what main.py sends, one JSON request and one reply a line. Tensors travel as hex bytes.
#pragma once

#include <weft/weft.h>

#include <nlohmann/json.hpp>

#include <functional>
#include <map>

namespace oracle {

using Json = nlohmann::json;

/// One op of a request, with its operands and its settings.
struct Call {
  const std::vector<weft::Node>& x;
  const Json& settings;
  /// The `axes` setting, or the node that feeds it.
  weft::Axes axes;

  template <class T = int64_t>
  T get(const char* name) const {
    return settings.at(name).get<T>();
  }
  template <class T>
  T get(const char* name, const T& otherwise) const {
    return settings.value(name, otherwise);
  }
};

using OpTable = std::map<std::string, std::function<weft::Node(const Call&)>>;

OpTable op_table();
weft::DType parse_dtype(const std::string& name);

}  // namespace oracle
