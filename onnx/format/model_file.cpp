#include <weft/io/stored_type.h>
#include <weft/onnx/format/element_types.h>
#include <weft/onnx/format/message.h>
#include <weft/onnx/format/model_file.h>

#include <sys/mman.h>

#include <charconv>

namespace weft::detail::onnx {

namespace fs = std::filesystem;

/// Where a tensor's elements are: in `raw`, in another file, or else in a list of numbers.
struct ModelFile::Layout {
  int64_t bytes() const { return Shape(dims).element_count().value() * size_of(dtype()); }
  DType dtype() const { return dtype_for_type(type); }

  int64_t type = 0;
  Extents dims;
  std::optional<std::string_view> raw;
  bool is_external = false;
  std::string location;
  int64_t offset = 0;
  std::optional<int64_t> length;
  std::map<TensorField, int64_t> listed;
};

namespace {

TensorField list_for(DType dtype) {
  if (dtype == DType::f32) return TensorField::float_data;
  if (dtype == DType::f64) return TensorField::double_data;
  return dtype == DType::i64 ? TensorField::int64_data : TensorField::int32_data;
}

template <class Visit>
void for_each_listed(TensorField tag, MessageField& field, const Visit& visit) {
  if (tag == TensorField::float_data) field.for_each<float>(visit);
  if (tag == TensorField::double_data) field.for_each<double>(visit);
  if (tag == TensorField::int32_data || tag == TensorField::int64_data)
    field.for_each<int64_t>(visit);
}

int64_t byte_count(std::string_view key, std::string_view text) {
  int64_t count = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0)
    fail("its {} {} is no number of bytes", key, excerpt(text));
  return count;
}

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

ModelFile::ModelFile(const fs::path& path) : path_(path), file_(path, FileFormat::onnx) {
  const int64_t size = file_.bytes_left();
  if (size == 0) fail("it is empty");
  if (size > kLargestFile) fail("it has {} bytes, and an ONNX file has under 2 GiB", size);
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file_.descriptor(), 0);
  if (start == MAP_FAILED) fail_with_errno("read it");
  bytes_ = {static_cast<const char*>(start), static_cast<size_t>(size)};
}

ModelFile::~ModelFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

void ModelFile::read_tensors(Model& model) {
  const std::vector<StoredTensor*> tensors = all_tensors(model);
  for (const StoredTensor* tensor : tensors)
    with_part("tensor", tensor->name, [&] { check(layout_of(*tensor)); });
  for (StoredTensor* tensor : tensors) {
    // Pages that have been looked at would count as a second copy of the weights.
    madvise(const_cast<char*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
    with_part("tensor", tensor->name,
              [&] { tensor->value = read(layout_of(*tensor), tensor->message); });
    tensor->message = {};
  }
}

std::set<std::string> ModelFile::external_files(Model& model) {
  std::set<std::string> locations;
  for (const StoredTensor* tensor : all_tensors(model)) {
    if (const Layout layout = layout_of(*tensor); layout.is_external)
      locations.insert(layout.location);
  }
  return locations;
}

ModelFile::Layout ModelFile::layout_of(const StoredTensor& tensor) {
  Layout layout;
  const auto add_axis = [&](int64_t length) {
    if (length < 0) fail("a dimension cannot be {}", length);
    if (layout.dims.size() == Shape::kMaxRank) fail("it has more than {} axes", Shape::kMaxRank);
    layout.dims.push_back(length);
  };
  for_each_field<TensorField>(tensor.message, [&](TensorField tag, MessageField& field) {
    if (tag == TensorField::dims) field.for_each<int64_t>(add_axis);
    if (tag == TensorField::type) layout.type = field.integer();
    if (tag == TensorField::raw_data) layout.raw = field.bytes();
    if (tag == TensorField::data_location) layout.is_external = field.integer() == kExternal;
    if (tag == TensorField::external_data) {
      const auto [key, value] = read_entry(field.bytes());
      if (key == "location") layout.location = value;
      if (key == "offset") layout.offset = byte_count(key, value);
      if (key == "length") layout.length = byte_count(key, value);
    }
    int64_t count = 0;
    for_each_listed(tag, field, [&](auto /*element*/) { ++count; });
    if (count > 0) layout.listed[tag] += count;
  });
  return layout;
}

void ModelFile::check(const Layout& layout) const {
  const int64_t needed = layout.bytes();
  const auto require = [&](int64_t stored) {
    if (stored == needed) return;
    fail("{} {} needs {} bytes, but its data has {}", layout.dtype(), Shape(layout.dims), needed,
         stored);
  };
  if (layout.is_external) {
    require(layout.length.value_or(needed));
    with_part("external data", layout.location, [&] {
      const int64_t size = InputFile(external_path(layout.location), FileFormat::raw).bytes_left();
      if (needed > size - layout.offset)
        fail("it is truncated: it has {} bytes, and {} are needed from {} on", size, needed,
             layout.offset);
    });
  } else if (layout.raw) {
    require(std::ssize(*layout.raw));
  } else {
    const auto list = layout.listed.find(list_for(layout.dtype()));
    require(list == layout.listed.end() ? 0 : list->second * size_of(layout.dtype()));
  }
}

Tensor ModelFile::read(const Layout& layout, std::string_view message) const {
  Tensor tensor = Tensor::empty(layout.dims, layout.dtype());
  std::span<std::byte> rest = tensor.bytes();
  if (layout.is_external) {
    InputFile(external_path(layout.location), FileFormat::raw).read_at(layout.offset, rest);
  } else if (layout.raw) {
    file_.read_at(layout.raw->data() - bytes_.data(), rest);
  } else {
    // Narrow types, the half ones too, are the low bytes of an integer.
    const size_t width = size_of(tensor.dtype());
    for_each_field<TensorField>(message, [&](TensorField tag, MessageField& field) {
      if (tag != list_for(tensor.dtype())) return;
      for_each_listed(tag, field, [&](auto element) {
        if (rest.empty()) fail("it changed while it was read");
        std::memcpy(rest.data(), &element, std::min(width, sizeof element));
        rest = rest.subspan(width);
      });
    });
  }
  names_of(tensor.dtype()).stored.decode(tensor);
  return tensor;
}

// In a hub's cache, the model and its data are both links into one other folder.
fs::path ModelFile::external_path(const std::string& location) const {
  if (location.empty() || location.find('\0') != std::string::npos) fail("it is not a file name");
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || *relative.begin() == "..") fail("it is outside the model's folder");
  const auto resolved = [](const fs::path& path) {
    std::error_code error;
    fs::path real = fs::canonical(path, error);
    if (error) fail("cannot read it: {}", error.message());
    return real;
  };
  const fs::path folder = resolved(path_.has_parent_path() ? path_.parent_path() : ".");
  fs::path file = resolved(folder / relative);
  if (!lies_within(file, folder) && !lies_within(file, resolved(path_).parent_path()))
    fail("it is a link to a file outside the model's folder");
  return file;
}

}  // namespace weft::detail::onnx
