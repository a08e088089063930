#include <weft/graph/memory.h>
#include <weft/io/replace_file.h>
#include <weft/io/safetensors_file.h>
#include <weft/io/stored_type.h>

namespace weft::detail {
namespace {

const StoredType& type_of(const SafetensorsEntry& entry) {
  const StoredType* type = find_type(&NamedType::safetensors, entry.dtype);
  if (type == nullptr) fail("Weft has no dtype for {}", excerpt(entry.dtype));
  return *type;
}

void require_agreement(const SafetensorsEntry& entry) {
  const Extents& offsets = entry.offsets;
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    fail("its data_offsets [{}] are not a beginning and an end", fmt::join(offsets, ", "));
  }
  const Shape shape(entry.shape);
  const int64_t bytes = shape.element_count().value() * type_of(entry).bytes;
  if (bytes != offsets[1] - offsets[0]) {
    fail("{} {} needs {} bytes, but its data_offsets span {}", entry.dtype, shape, bytes,
         offsets[1] - offsets[0]);
  }
}

// Since no byte belongs to two tensors, the file's size bounds what is allocated.
void require_exact_cover(const std::vector<SafetensorsEntry>& sorted, const InputFile& file) {
  int64_t end = 0;
  std::string_view previous;
  for (const SafetensorsEntry& entry : sorted) {
    if (entry.offsets[0] < end) fail("{} overlaps {}", excerpt(entry.name), excerpt(previous));
    if (entry.offsets[0] > end) fail("there is a gap before {}", excerpt(entry.name));
    end = entry.offsets[1];
    previous = entry.name;
  }
  file.require(end, "the data");
  if (file.bytes_left() > end) fail("{} bytes follow the last tensor", file.bytes_left() - end);
}

}  // namespace

SafetensorsHeader read_safetensors_header(InputFile& file) {
  const std::string start = file.read_text(sizeof(uint64_t), "the header's length");
  uint64_t length = 0;
  std::memcpy(&length, start.data(), sizeof length);
  if (length > kMaxSafetensorsHeaderBytes) {
    fail("it is not a safetensors file: its header would have {} bytes, above the limit of {}",
         length, kMaxSafetensorsHeaderBytes);
  }
  return parse_safetensors_header(file.read_text(static_cast<int64_t>(length), "the header"));
}

std::map<std::string, Tensor> read_safetensors_data(InputFile& file,
                                                    std::vector<SafetensorsEntry> entries) {
  for (const SafetensorsEntry& entry : entries) {
    with_part("tensor", entry.name, [&] { require_agreement(entry); });
  }
  std::ranges::sort(entries, {}, &SafetensorsEntry::offsets);
  require_exact_cover(entries, file);

  std::map<std::string, Tensor> tensors;
  for (const SafetensorsEntry& entry : entries) {
    with_part("tensor", entry.name, [&] {
      const StoredType& type = type_of(entry);
      Tensor& tensor = tensors[entry.name] = Tensor::empty(entry.shape, type.dtype);
      file.read(tensor.bytes().first(tensor.size() * type.bytes), "the data");
      type.decode(tensor);
    });
  }
  return tensors;
}

void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors, const Metadata& metadata) {
  SafetensorsHeader header{{}, metadata};
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.has_value()) fail("the entry {} holds nothing", excerpt(name));
  }
  std::vector<std::span<const std::byte>> pieces;
  int64_t end = 0;
  // Wide elements first, which aligns every tensor for readers that map the file.
  for (const int64_t width : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (size_of(tensor.dtype()) != width) continue;
      const int64_t begin = std::exchange(end, end + std::ssize(tensor.bytes()));
      header.entries.push_back({name, std::string(names_of(tensor.dtype()).safetensors),
                                tensor.shape().extents(), Extents{begin, end}});
      pieces.push_back(tensor.bytes());
    }
  }

  std::string text = print_safetensors_header(header);
  const int64_t length = round_up(std::ssize(text), 8);
  if (length > kMaxSafetensorsHeaderBytes) {
    fail("the names and metadata take {} bytes, above the limit of {}", length,
         kMaxSafetensorsHeaderBytes);
  }
  text.resize(length, ' ');
  pieces.insert(pieces.begin(),
                {std::as_bytes(std::span(&length, 1)), std::as_bytes(std::span(text))});
  replace_file(path, pieces);
}

}  // namespace weft::detail
