// A model as LiteRT's clients expect it: described as the file has it, even if it cannot run.
#pragma once

#include <optional>
#include <set>

#include "runtime/model.h"
#include "weft_tflite.h"

namespace weft::tflite {

struct ModelFile {
  // `file` is not used afterwards.
  explicit ModelFile(File& file);

  // Before any pass, without nodes or constants' elements. Signatures have their ports sorted.
  Graph graph;
  Signature main;  // Stands for the main subgraph, which need not have a signature.
  std::set<OpCode> operators;

  // One or the other. LiteRT looks at operators only later, so a refusal waits until then.
  std::shared_ptr<const Model> runnable;
  std::optional<Error> refusal;
};

}  // namespace weft::tflite

struct TfLiteModel {
  std::shared_ptr<const weft::tflite::ModelFile> file;
};
