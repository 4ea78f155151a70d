// The passes, with the graph as the file has it for their reference.
#include <gmock/gmock.h>

#include <cmath>

#include "support/builder.h"
#include "support/runner.h"

namespace weft::testing {
namespace {

using namespace schema;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::unique_ptr<ModelT> Keras(const std::string& name) {
  return Unpack(ReadBytes(Conformance("keras/" + name + "/model.tflite")));
}

// Returns the layers that the passes found; nothing if the model does not run without them.
std::optional<std::vector<std::string>> ExpectSameValues(const Bytes& file) {
  const Runner plain(file, {.disable_passes = 1, .max_loop_turns = 100});
  const Runner optimized(file);
  if (plain.status != WEFT_OK) return {};
  for (uint32_t seed = 0; seed < 2; ++seed) {
    plain.Randomize(seed);
    if (weft_continue(plain.interpreter) != WEFT_OK) return {};
    EXPECT_EQ(optimized.status, WEFT_OK);
    if (optimized.status != WEFT_OK) return {};
    optimized.Randomize(seed);
    EXPECT_EQ(weft_continue(optimized.interpreter), WEFT_OK) << weft_error();
    for (int output = 0; output < weft_output_count(plain.interpreter); ++output) {
      const std::vector<float> want = plain.Reals(output);
      const std::vector<float> got = optimized.Reals(output);
      const auto close = [](float a, float b) {
        return std::abs(a - b) <= 1e-4F * (1 + std::abs(a)) || !std::isfinite(a);
      };
      EXPECT_TRUE(std::ranges::equal(want, got, close))
          << ::testing::PrintToString(want) << ::testing::PrintToString(got);
    }
  }
  return optimized.Layers();
}

const std::pair<const char*, const char*> kRecovered[] = {
    {"k2_bilstm_fused", "merged bidirectional LSTM from operators"},
    {"k2_gru_reset_after", "GRU from loops"},
    {"k2_gru_reset_before", "GRU (reset before) from loops"},
    {"k2_lstm_masked", "LSTM from loops"},
    {"k2_lstm_unrolled", "LSTM from unrolled steps"},
    {"k2_simple_rnn", "RNN from loops"},
    {"k3_bigru_float16", "merged bidirectional GRU from loops"},
    {"k3_bigru_masked", "merged bidirectional GRU from loops"},
    {"k3_bilstm", "merged bidirectional LSTM from loops"},
    {"k3_bilstm_flex", "merged bidirectional LSTM from loops"},
    {"k3_lstm_last_step", "LSTM from loops"},
    {"k3_lstm_stateful", "LSTM from loops"},
};

TEST(Passes, RecoverEachLayer) {
  for (const auto& [name, layer] : kRecovered) {
    SCOPED_TRACE(name);
    EXPECT_THAT(ExpectSameValues(Pack(*Keras(name))), ::testing::Optional(ElementsAre(layer)));
  }
}

OpCode CodeOf(const ModelT& model, const OperatorT& op) {
  return model.operator_codes[op.opcode_index]->builtin_code;
}

void SetCode(ModelT& model, OperatorT& op, OpCode code) {
  op.opcode_index = model.operator_codes.size();
  model.operator_codes.emplace_back(std::make_unique<OperatorCodeT>())->builtin_code = code;
  op.builtin_options.Reset();
}

// Makes one change to each operator of each recovered model in turn. `change` says whether it did.
// Returns how many of the changed models ran.
template <typename Change>
int ForEachChange(const Change& change) {
  int ran = 0;
  for (const auto& [name, layer] : kRecovered) {
    const Bytes file = Pack(*Keras(name));
    const auto original = Unpack(file);
    for (size_t s = 0; s < original->subgraphs.size(); ++s) {
      for (size_t n = 0; n < original->subgraphs[s]->operators.size(); ++n) {
        SCOPED_TRACE(fmt::format("{}, subgraph {}, node {}", name, s, n));
        const auto model = Unpack(file);
        if (change(*model, *model->subgraphs[s], n))
          ran += ExpectSameValues(Pack(*model)).has_value();
      }
    }
  }
  return ran;
}

TEST(NearMiss, AnotherOperator) {
  const std::pair<OpCode, OpCode> swaps[] = {
      {OpCode::LOGISTIC, OpCode::TANH}, {OpCode::TANH, OpCode::LOGISTIC},
      {OpCode::TANH, OpCode::RELU},     {OpCode::ADD, OpCode::SUB},
      {OpCode::MUL, OpCode::ADD},       {OpCode::SUB, OpCode::ADD},
      {OpCode::LESS, OpCode::GREATER},  {OpCode::LOGICAL_AND, OpCode::NOT_EQUAL}};
  for (const auto& swap : swaps) {
    EXPECT_GT(ForEachChange([&](ModelT& model, SubGraphT& subgraph, size_t n) {
                if (CodeOf(model, *subgraph.operators[n]) != swap.first) return false;
                SetCode(model, *subgraph.operators[n], swap.second);
                return true;
              }),
              0);
  }
}

TEST(NearMiss, AFusedActivation) {
  EXPECT_GT(ForEachChange([](ModelT&, SubGraphT& subgraph, size_t n) {
              BuiltinOptionsUnion& options = subgraph.operators[n]->builtin_options;
              const auto fuse = [](auto* table) {
                if (table) table->fused_activation_function = ActivationFunctionType::RELU;
                return table != nullptr;
              };
              return fuse(options.AsAddOptions()) || fuse(options.AsMulOptions()) ||
                     fuse(options.AsSubOptions()) || fuse(options.AsFullyConnectedOptions()) ||
                     fuse(options.AsConcatenationOptions());
            }),
            100);
}

TEST(NearMiss, OtherOperands) {
  std::mt19937 random(1);
  for (int round = 0; round < 4; ++round) {
    EXPECT_GT(ForEachChange([&](ModelT&, SubGraphT& subgraph, size_t n) {
                Ids& inputs = subgraph.operators[n]->inputs;
                if (inputs.empty()) return false;
                int32_t& id = inputs[random() % inputs.size()];
                for (int attempt = 0; attempt < 30 && id >= 0; ++attempt) {
                  const auto other = static_cast<int32_t>(random() % subgraph.tensors.size());
                  if (other == id ||
                      subgraph.tensors[other]->shape != subgraph.tensors[id]->shape ||
                      subgraph.tensors[other]->type != subgraph.tensors[id]->type) {
                    continue;
                  }
                  id = other;
                  return true;
                }
                return false;
              }),
              50);
  }
}

TEST(NearMiss, AnInnerValueIsCarriedOut) {
  EXPECT_GT(ForEachChange([](ModelT&, SubGraphT& subgraph, size_t n) {
              if (subgraph.operators[n]->outputs.empty()) return false;
              const int32_t inner = subgraph.operators[n]->outputs[0];
              const auto output = std::ranges::find_if(subgraph.outputs, [&](int32_t id) {
                return id != inner && subgraph.tensors[id]->shape == subgraph.tensors[inner]->shape;
              });
              if (output != subgraph.outputs.end()) *output = inner;
              return output != subgraph.outputs.end();
            }),
            50);
}

OperatorT& FindOperator(ModelT& model, SubGraphT& subgraph, OpCode code) {
  return **std::ranges::find_if(subgraph.operators,
                                [&](const auto& op) { return CodeOf(model, *op) == code; });
}

TEST(NearMiss, AChangedGateLeavesAScanWithItsInputProductOutside) {
  const auto model = Keras("k2_gru_reset_after");
  SetCode(*model, FindOperator(*model, *model->subgraphs[2], OpCode::LOGISTIC), OpCode::RELU);
  EXPECT_THAT(ExpectSameValues(Pack(*model)), ::testing::Optional(ElementsAre("SCAN")));
  const Runner runner(Pack(*model));
  const weft::Model& loaded = *runner.model->model;
  EXPECT_THAT(loaded.loop_notes()[0], HasSubstr("runs as a scan"));
  EXPECT_EQ(
      std::ranges::count(loaded.graph().subgraphs[2].nodes, OpCode::FULLY_CONNECTED, &Node::code),
      1);
  EXPECT_EQ(std::ranges::count(loaded.graph().subgraphs[2].nodes, OpCode::SLICE, &Node::code), 0);
}

// `steps` steps of tanh(W·x + R·h). With `feedback`, each step's input is the output two before it.
Builder UnrolledRnn(int steps, bool feedback, bool constant_weights) {
  Builder b;
  const Dimensions shape = {2, 3};
  const int w = constant_weights ? b.RandomFloats({3, 3}) : b.Input({3, 3});
  const int r = b.RandomFloats({3, 3});
  Ids hidden = {b.Input(shape), b.Input(shape)};
  for (int step = 0; step < steps; ++step) {
    const int x = feedback ? hidden[step] : b.Input(shape);
    const int sum = b.Apply(OpCode::ADD, {b.Apply(OpCode::FULLY_CONNECTED, {hidden.back(), r}),
                                          b.Apply(OpCode::FULLY_CONNECTED, {x, w})});
    hidden.push_back(b.Apply(OpCode::TANH, {sum}, shape));
  }
  b.Finish({hidden.back(), hidden[3]});
  return b;
}

// Keras 3 writes it as relu6(x + 3) * (1 / 6), and float16 has no exact sixth.
TEST(Passes, RecoverAHardSigmoidWithItsRoundedConstants) {
  Builder b;
  const Dimensions shape = {2, 3};
  const int x = b.Input(shape);
  const int h = b.Input(shape);
  const auto sum = [&](int state) {
    return b.Apply(OpCode::ADD,
                   {b.Apply(OpCode::FULLY_CONNECTED, {x, b.RandomFloats({3, 3})}),
                    b.Apply(OpCode::FULLY_CONNECTED, {state, b.RandomFloats({3, 3})})});
  };
  const auto gate = [&] {
    const int clamped = b.Apply(OpCode::RELU6, {b.Apply(OpCode::ADD, {sum(h), b.Floats({}, {3})})});
    return b.Apply(OpCode::MUL, {clamped, b.Floats({}, {0.16662598F})});
  };
  const int z = gate();
  const int candidate = b.Apply(OpCode::TANH, {sum(b.Apply(OpCode::MUL, {gate(), h}))});
  const int added = b.Apply(OpCode::MUL, {b.Apply(OpCode::SUB, {b.Floats({}, {1}), z}), candidate});
  const Bytes file = b.Finish({b.Apply(OpCode::ADD, {b.Apply(OpCode::MUL, {z, h}), added})});
  EXPECT_THAT(ExpectSameValues(file),
              ::testing::Optional(ElementsAre("GRU (reset before) from one step")));
}

TEST(Unrolled, TellsInputFromStateByTheChain) {
  EXPECT_THAT(ExpectSameValues(Pack(UnrolledRnn(5, false, true).model)),
              ::testing::Optional(ElementsAre("RNN from unrolled steps")));
}

TEST(Unrolled, PairsTheTwoDirections) {
  Builder b;
  const Dimensions shape = {2, 3};
  const Ids steps = {b.Tensor(shape), b.Tensor(shape), b.Tensor(shape)};
  b.Add(OpCode::UNPACK, {b.Input({3, 2, 3})}, steps);
  const auto walk = [&](const Ids& order) {
    const int w = b.RandomFloats({3, 3});
    const int r = b.RandomFloats({3, 3});
    int h = b.RandomFloats(shape);
    h = b.Apply(OpCode::ADD, {h, b.Input(shape)}, shape);
    for (const int x : order) {
      h = b.Apply(OpCode::TANH,
                  {b.Apply(OpCode::ADD, {b.Apply(OpCode::FULLY_CONNECTED, {x, w}),
                                         b.Apply(OpCode::FULLY_CONNECTED, {h, r})})},
                  shape);
    }
    return h;
  };
  const Bytes file = b.Finish({walk(steps), walk({steps.rbegin(), steps.rend()})});
  EXPECT_THAT(ExpectSameValues(file),
              ::testing::Optional(ElementsAre("bidirectional RNN from unrolled steps")));
}

// h' = tanh(h + conv(x[t])), for four steps.
TEST(Scan, ConvolvesAllStepsAtOnce) {
  Builder b;
  const Dimensions image = {2, 1, 5, 3};
  const Dimensions sequence = {4, 2, 5, 3};
  const auto variables = [&] {
    return Ids{b.Input({}, TensorType::INT32), b.Input(image), b.Input(sequence)};
  };
  const Ids results = {b.Tensor({}, TensorType::INT32), b.Tensor(image), b.Tensor(sequence)};
  b.Add(OpCode::WHILE, {b.Integers({}, {0}), b.Input(image), b.Input(sequence)}, results);
  WhileOptionsT loop;
  loop.cond_subgraph_index = 1;
  loop.body_subgraph_index = 2;
  b.SetOptions(loop);
  b.Finish({results[1]});

  b.BeginSubgraph();
  b.Finish({b.Apply(OpCode::LESS, {variables()[0], b.Integers({}, {4})}, {}, TensorType::BOOL)});

  b.BeginSubgraph();
  const Ids in = variables();
  const int x =
      b.Apply(OpCode::RESHAPE,
              {b.Apply(OpCode::GATHER, {in[2], in[0]}, {2, 5, 3}), b.Integers({4}, image)}, image);
  const int convolved = b.Apply(OpCode::CONV_2D, {x, b.RandomFloats({3, 1, 3, 3})}, image);
  Conv2DOptionsT convolution;
  convolution.stride_h = convolution.stride_w = 1;
  b.SetOptions(convolution);
  const int hidden =
      b.Apply(OpCode::TANH, {b.Apply(OpCode::ADD, {in[1], convolved}, image)}, image);
  const Bytes file = b.Finish(
      {b.Apply(OpCode::ADD, {in[0], b.Integers({}, {1})}, {}, TensorType::INT32), hidden, in[2]});

  EXPECT_THAT(ExpectSameValues(file), ::testing::Optional(ElementsAre("SCAN")));
  EXPECT_EQ(Runner(file).model->model->graph().subgraphs[2].nodes.size(), 2);
}

TEST(Unrolled, KeepsFeedbackInOrder) {
  EXPECT_TRUE(ExpectSameValues(Pack(UnrolledRnn(9, true, true).model)));
}

TEST(NearMiss, WeightsThatAreNotConstant) {
  EXPECT_THAT(ExpectSameValues(Pack(UnrolledRnn(5, false, false).model)),
              ::testing::Optional(ElementsAre()));
}

TEST(NearMiss, AnExtraReaderOfAnInnerValue) {
  Builder b = UnrolledRnn(2, false, true);
  const Bytes file = b.Finish({b.subgraph().outputs[0], b.subgraph().operators[2]->outputs[0],
                               b.subgraph().operators[6]->outputs[0]});
  EXPECT_THAT(ExpectSameValues(file), ::testing::Optional(Not(Contains(HasSubstr("RNN")))));
}

}  // namespace
}  // namespace weft::testing
