#include <weft/io/json_reader.h>
#include <weft/io/safetensors_header.h>

#include <set>

namespace weft::detail {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadataKey = "__metadata__";

void require_few_keys(size_t count) {
  if (count > JsonReader::kMaxKeys) {
    fail("the header has an object of more than {} keys", JsonReader::kMaxKeys);
  }
}

class HeaderReader final : public JsonReader {
 public:
  HeaderReader() : JsonReader("the header") {}

  SafetensorsHeader header;

  bool start_object(size_t /*size*/) override {
    if (depth_ == 1 && !in_metadata()) header.entries.push_back({name_, {}, {}, {}});
    if (depth_ > 1) other_value();
    return descend();
  }

  bool end_object() override {
    if (--depth_ != 1) return true;
    for (const char* field : {"dtype", "shape", "data_offsets"}) {
      if (!in_metadata() && !fields_.contains(field)) fail("{} has no {}", excerpt(name_), field);
    }
    fields_.clear();
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (depth_ != 2 || !in_list_field()) other_value();
    return descend();
  }

  bool key(std::string& text) override {
    if (depth_ > 2) return true;
    std::set<std::string>& seen = depth_ == 1 ? names_ : fields_;
    if (!seen.insert(text).second) fail("the header has the key {} twice", excerpt(text));
    require_few_keys(seen.size());
    (depth_ == 1 ? name_ : field_) = text;
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ != 2 || (!in_metadata() && field_ != "dtype")) return other_value();
    (in_metadata() ? header.metadata[field_] : header.entries.back().dtype) = text;
    return true;
  }

  bool number_unsigned(uint64_t value) override {
    if (depth_ != 3 || !in_list_field() || !std::in_range<int64_t>(value)) return other_value();
    Extents& list = field_ == "shape" ? header.entries.back().shape : header.entries.back().offsets;
    if (list.size() == Shape::kMaxRank) {
      fail("the {} of {} has more than {} numbers", field_, excerpt(name_), Shape::kMaxRank);
    }
    list.push_back(static_cast<int64_t>(value));
    return true;
  }

  bool null() override { return (depth_ == 1 && in_metadata()) || other_value(); }

 private:
  bool in_metadata() const { return name_ == kMetadataKey; }
  bool in_list_field() const {
    return !in_metadata() && (field_ == "shape" || field_ == "data_offsets");
  }

  // Fine only within a field that the format does not define.
  bool other_value() const override {
    if (depth_ == 0) fail("the header is not a JSON object");
    if (depth_ == 1) fail("{} is not a JSON object", excerpt(name_));
    if (in_metadata()) fail("the metadata {} is not a string", excerpt(field_));
    if (field_ == "dtype") fail("the dtype of {} is not a string", excerpt(name_));
    if (in_list_field()) {
      fail("the {} of {} is not a list of integers in [0, 2^63)", field_, excerpt(name_));
    }
    return true;
  }

  // The keys at depths 1 and 2: the current one, and all so far.
  std::string name_;
  std::string field_;
  std::set<std::string> names_;
  std::set<std::string> fields_;
};

std::string json_string(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    fail("{} is not valid UTF-8", excerpt(text));
  }
}

}  // namespace

SafetensorsHeader parse_safetensors_header(std::string_view text) {
  HeaderReader reader;
  reader.parse(text);
  return std::move(reader.header);
}

std::string print_safetensors_header(const SafetensorsHeader& header) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : header.metadata) {
    pairs.push_back(json_string(key) + ":" + json_string(value));
  }
  std::vector<std::string> members;
  if (!pairs.empty()) {
    members.push_back(fmt::format(R"("{}":{{{}}})", kMetadataKey, fmt::join(pairs, ",")));
  }
  for (const auto& [name, dtype, shape, offsets] : header.entries) {
    if (name == kMetadataKey) fail("the format reserves the name '{}'", name);
    members.push_back(fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})",
                                  json_string(name), dtype, fmt::join(shape, ","),
                                  fmt::join(offsets, ",")));
  }
  require_few_keys(std::max(pairs.size(), members.size()));
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

}  // namespace weft::detail
