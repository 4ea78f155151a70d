#include "support/builder.h"

#include <numeric>

namespace weft::testing {

using namespace schema;

Builder::Builder() {
  model.version = 3;
  model.buffers.push_back(std::make_unique<BufferT>());
  BeginSubgraph();
}

void Builder::BeginSubgraph() { model.subgraphs.push_back(std::make_unique<SubGraphT>()); }

int Builder::Tensor(const Dimensions& shape, TensorType type) {
  const int id = static_cast<int>(subgraph().tensors.size());
  TensorT& tensor = *subgraph().tensors.emplace_back(std::make_unique<TensorT>());
  tensor.shape = shape;
  tensor.type = type;
  tensor.name = std::to_string(id);
  return id;
}

int Builder::Input(const Dimensions& shape, TensorType type) {
  return subgraph().inputs.emplace_back(Tensor(shape, type));
}

int Builder::Variable(const Dimensions& shape) {
  const int id = Tensor(shape);
  tensor(id).is_variable = true;
  return id;
}

int Builder::Constant(const Dimensions& shape, TensorType type, std::span<const std::byte> bytes) {
  const int id = Tensor(shape, type);
  tensor(id).buffer = model.buffers.size();
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  model.buffers.emplace_back(std::make_unique<BufferT>())->data.assign(data, data + bytes.size());
  return id;
}

int Builder::Floats(const Dimensions& shape, const std::vector<float>& values) {
  return Constant(shape, TensorType::FLOAT32, std::as_bytes(std::span(values)));
}

int Builder::RandomFloats(const Dimensions& shape) {
  std::vector<float> values(std::reduce(shape.begin(), shape.end(), 1, std::multiplies<>()));
  for (float& value : values) value = std::uniform_real_distribution(-0.2F, 0.2F)(random_);
  return Floats(shape, values);
}

int Builder::Integers(const Dimensions& shape, const std::vector<int32_t>& values) {
  return Constant(shape, TensorType::INT32, std::as_bytes(std::span(values)));
}

OperatorT& Builder::Add(BuiltinOperator code, const Ids& inputs, const Ids& outputs) {
  OperatorT& op = *subgraph().operators.emplace_back(std::make_unique<OperatorT>());
  op.opcode_index = model.operator_codes.size();
  op.inputs = inputs;
  op.outputs = outputs;
  model.operator_codes.emplace_back(std::make_unique<OperatorCodeT>())->builtin_code = code;
  return op;
}

int Builder::Apply(BuiltinOperator code, const Ids& inputs, const Dimensions& shape,
                   TensorType type) {
  return Add(code, inputs, {Tensor(shape, type)}).outputs[0];
}

int Builder::Lstm(int input, int units) {
  const Dimensions shape = tensor(input).shape;
  Ids inputs(24, -1);
  inputs[0] = input;
  for (int gate = 0; gate < 4; ++gate) {
    inputs[1 + gate] = RandomFloats({units, shape[2]});
    inputs[5 + gate] = RandomFloats({units, units});
    inputs[12 + gate] = RandomFloats({units});
  }
  inputs[18] = Variable({shape[0], units});
  inputs[19] = Variable({shape[0], units});
  const int output =
      Apply(BuiltinOperator::UNIDIRECTIONAL_SEQUENCE_LSTM, inputs, {shape[0], shape[1], units});
  UnidirectionalSequenceLSTMOptionsT options;
  options.fused_activation_function = ActivationFunctionType::TANH;
  SetOptions(options);
  return output;
}

Bytes Builder::Finish(const Ids& outputs) {
  subgraph().outputs = outputs;
  return Pack(model);
}

}  // namespace weft::testing
