// Writes small models by hand.
#pragma once

#include <random>

#include "support/files.h"

namespace weft::testing {

using Ids = std::vector<int32_t>;
using Dimensions = std::vector<int32_t>;

class Builder {
 public:
  Builder();

  // Later calls add to a new subgraph.
  void BeginSubgraph();

  int Tensor(const Dimensions& shape, schema::TensorType type = schema::TensorType::FLOAT32);
  int Input(const Dimensions& shape, schema::TensorType type = schema::TensorType::FLOAT32);
  int Variable(const Dimensions& shape);
  int Floats(const Dimensions& shape, const std::vector<float>& values);
  int RandomFloats(const Dimensions& shape);
  int Integers(const Dimensions& shape, const std::vector<int32_t>& values);

  schema::OperatorT& Add(schema::BuiltinOperator code, const Ids& inputs, const Ids& outputs);
  // Adds an operator with one new output, and returns that.
  int Apply(schema::BuiltinOperator code, const Ids& inputs, const Dimensions& shape = {},
            schema::TensorType type = schema::TensorType::FLOAT32);

  template <typename Table>
  void SetOptions(Table table) {
    subgraph().operators.back()->builtin_options.Set(std::move(table));
  }

  // A batch-major UNIDIRECTIONAL_SEQUENCE_LSTM with random weights.
  int Lstm(int input, int units);

  schema::SubGraphT& subgraph() { return *model.subgraphs.back(); }
  schema::TensorT& tensor(int id) { return *subgraph().tensors[id]; }
  Bytes Finish(const Ids& outputs);

  schema::ModelT model;

 private:
  int Constant(const Dimensions& shape, schema::TensorType type, std::span<const std::byte> bytes);

  std::mt19937 random_{1};
};

}  // namespace weft::testing
