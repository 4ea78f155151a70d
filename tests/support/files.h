// Model files, as bytes and as editable tables.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "model_generated.h"

namespace weft::testing {

using Bytes = std::vector<uint8_t>;

Bytes ReadBytes(const std::filesystem::path& path);

// Null if the bytes are no valid flatbuffer.
std::unique_ptr<schema::ModelT> Unpack(std::span<const uint8_t> bytes);
// Writes every field, also those at their defaults.
Bytes Pack(const schema::ModelT& model);

// Each model.tflite below a folder, in order.
std::vector<std::filesystem::path> FindModels(const std::filesystem::path& folder);

inline std::filesystem::path Conformance(const std::string& name = "") {
  return std::filesystem::path(WEFT_SOURCE_DIR) / "models/conformance" / name;
}

}  // namespace weft::testing
