#include "api/tflite/model.h"

#include "api/tflite/reporter.h"
#include "base/file.h"
#include "model/load.h"

namespace weft::tflite {
namespace {

void SortPorts(Signature& signature) {
  std::ranges::sort(signature.inputs, {}, &Signature::Port::name);
  std::ranges::sort(signature.outputs, {}, &Signature::Port::name);
}

// `read` takes a budget, and returns the file in a Buffer.
template <typename Read>
TfLiteModel* Load(const Reporter& reporter, const Read& read) {
  return reporter.Ask(nullptr, [&] {
    Budget budget(Options{}.max_memory);
    const Buffer bytes = read(budget);
    return new TfLiteModel{std::make_shared<ModelFile>(std::span(bytes.data(), bytes.size()))};
  });
}

}  // namespace

ModelFile::ModelFile(std::span<const std::byte> bytes) : graph(LoadGraph(bytes, {})) {
  for (Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : std::exchange(subgraph.nodes, {})) operators.insert(node.code);
    for (Tensor& tensor : subgraph.tensors) tensor.data = nullptr;
  }

  const EntryInfo entry = ListEntries(graph).front();
  for (const PortInfo& port : entry.inputs) main.inputs.push_back({port.name, port.tensor});
  for (const PortInfo& port : entry.outputs) main.outputs.push_back({port.name, port.tensor});
  SortPorts(main);
  std::ranges::for_each(graph.signatures, SortPorts);

  try {
    runnable = std::make_shared<Model>(bytes, Options{.fixed_point_rounding = true});
  } catch (const Error& error) {
    refusal = error;
  }
}

}  // namespace weft::tflite

using namespace weft;

const char* TfLiteVersion() { return "2.19.0"; }

const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }

int TfLiteSchemaVersion() { return 3; }

TfLiteModel* TfLiteModelCreate(const void* bytes, size_t size) {
  return TfLiteModelCreateWithErrorReporter(bytes, size, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* bytes, size_t size,
                                                TfLiteReporter reporter, void* user) {
  return tflite::Load({reporter, user}, [&](Budget& budget) {
    const auto source = BytesAt<const std::byte>(bytes, size);
    Buffer aligned(budget, std::min<size_t>(size, INT64_MAX), Buffer::kUnset);
    std::ranges::copy(source, aligned.data());
    return aligned;
  });
}

TfLiteModel* TfLiteModelCreateFromFile(const char* path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(const char* path, TfLiteReporter reporter,
                                                        void* user) {
  return tflite::Load({reporter, user},
                      [&](Budget& budget) { return ReadFile(&Deref(path, "path"), budget); });
}

void TfLiteModelDelete(TfLiteModel* model) { delete model; }
