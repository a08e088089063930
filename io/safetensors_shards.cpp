#include <weft/io/json_reader.h>
#include <weft/io/safetensors_file.h>
#include <weft/io/safetensors_shards.h>

namespace weft::detail {
namespace {

class IndexReader final : public JsonReader {
 public:
  IndexReader() : JsonReader("the index") {}

  std::map<std::string, std::string> shard_of_tensor;
  bool has_weight_map = false;

  bool start_object(size_t /*size*/) override { return (depth_ < 2 || other_value()) && descend(); }

  bool key(std::string& text) override {
    if (depth_ == 1) in_weight_map_ = text == "weight_map";
    has_weight_map |= in_weight_map_;
    tensor_ = text;
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ != 2 || !in_weight_map_) return other_value();
    if (!shard_of_tensor.emplace(tensor_, text).second) {
      fail("the index has the tensor {} twice", excerpt(tensor_));
    }
    if (shard_of_tensor.size() > kMaxKeys) fail("the index has more than {} tensors", kMaxKeys);
    return true;
  }

 private:
  bool other_value() const override {
    if (!in_weight_map_) return true;
    if (depth_ == 1) fail("the index's weight_map is not a JSON object");
    fail("the shard of {} is not a file name", excerpt(tensor_));
  }

  bool in_weight_map_ = false;
  std::string tensor_;
};

// Only the name is judged. A hub's cache links each file of a folder to a store outside it.
void require_within_folder(const std::string& shard) {
  if (shard.empty() || shard.find('\0') != std::string::npos) {
    fail("the shard {} is not a file name", excerpt(shard));
  }
  if (shard.starts_with('/') || ("/" + shard + "/").find("/../") != std::string::npos) {
    fail("the shard {} is outside the index's folder", excerpt(shard));
  }
}

void require_just(std::set<std::string> expected, const std::vector<SafetensorsEntry>& entries) {
  for (const SafetensorsEntry& entry : entries) {
    if (expected.erase(entry.name) > 0) continue;
    fail("it has the tensor {}, which the index does not put there", excerpt(entry.name));
  }
  if (expected.empty()) return;
  fail("it lacks the tensor {}, which the index puts there", excerpt(*expected.begin()));
}

}  // namespace

// The length that a safetensors file starts with may spell a brace too, but has zero bytes.
bool is_shard_index(const InputFile& file) {
  const std::string_view start = file.start();
  const size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return first != start.npos && start[first] == '{' && start.find('\0') >= sizeof(uint64_t);
}

template <class Visit>
void SafetensorsShards::for_shards(const Visit& visit) const {
  for (const auto& shard : tensors_of_shard_) {
    with_part("shard", shard.first, [&] {
      InputFile file(folder_ / shard.first, FileFormat::safetensors);
      SafetensorsHeader header = read_safetensors_header(file);
      require_just(shard.second, header.entries);
      visit(file, header);
    });
  }
}

SafetensorsShards::SafetensorsShards(InputFile& index, std::filesystem::path folder)
    : folder_(std::move(folder)) {
  if (index.bytes_left() > kMaxSafetensorsHeaderBytes) {
    fail("the index has {} bytes, above the limit of {}", index.bytes_left(),
         kMaxSafetensorsHeaderBytes);
  }
  IndexReader reader;
  reader.parse(index.read_text(index.bytes_left(), "the index"));
  if (!reader.has_weight_map) fail("it is JSON, but no index of shards: it has no weight_map");
  for (const auto& [tensor, shard] : reader.shard_of_tensor) {
    require_within_folder(shard);
    tensors_of_shard_[std::filesystem::path(shard).lexically_normal()].insert(tensor);
  }
  // So that a missing last shard shows before gigabytes of the others are read.
  for_shards([](InputFile& /*file*/, SafetensorsHeader& /*header*/) {});
}

std::map<std::string, Tensor> SafetensorsShards::read_tensors() const {
  std::map<std::string, Tensor> tensors;
  for_shards([&](InputFile& file, SafetensorsHeader& header) {
    tensors.merge(read_safetensors_data(file, std::move(header.entries)));
  });
  return tensors;
}

Metadata SafetensorsShards::read_metadata() const {
  Metadata metadata;
  for_shards([&](InputFile& /*file*/, SafetensorsHeader& header) {
    for (const auto& [key, value] : header.metadata) {
      if (metadata.emplace(key, value).first->second == value) continue;
      fail("its metadata {} differs from another shard's; read each shard's by itself",
           excerpt(key));
    }
  });
  return metadata;
}

}  // namespace weft::detail
