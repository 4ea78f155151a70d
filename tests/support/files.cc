#include "support/files.h"

#include <algorithm>
#include <fstream>

namespace weft::testing {
namespace {

// The verifier passes 8-byte lists at any multiple of 4, and unpacking reads them as aligned.
bool HasMisalignedList(const schema::Model& model) {
  if (!model.subgraphs()) return false;
  for (const schema::SubGraph* subgraph : *model.subgraphs()) {
    if (!subgraph->tensors()) continue;
    for (const schema::Tensor* tensor : *subgraph->tensors()) {
      const auto* list = tensor->quantization() ? tensor->quantization()->zero_point() : nullptr;
      if (list && list->size() > 0 && reinterpret_cast<uintptr_t>(list->Data()) % 8 != 0)
        return true;
    }
  }
  return false;
}

}  // namespace

Bytes ReadBytes(const std::filesystem::path& path) {
  Bytes bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

std::unique_ptr<schema::ModelT> Unpack(std::span<const uint8_t> bytes) {
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  if (bytes.size() < 8 || !schema::VerifyModelBuffer(verifier)) return nullptr;
  if (HasMisalignedList(*schema::GetModel(bytes.data()))) return nullptr;
  std::unique_ptr<schema::ModelT> model = schema::UnPackModel(bytes.data());
  // A tag without its table passes the verifier, but cannot be packed again.
  for (const auto& subgraph : model->subgraphs) {
    for (const auto& op : subgraph->operators) {
      if (!op->builtin_options.value) op->builtin_options.type = schema::BuiltinOptions::NONE;
    }
  }
  return model;
}

Bytes Pack(const schema::ModelT& model) {
  flatbuffers::FlatBufferBuilder builder;
  builder.ForceDefaults(true);
  schema::FinishModelBuffer(builder, schema::Model::Pack(builder, &model));
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

std::vector<std::filesystem::path> FindModels(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".tflite") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace weft::testing
