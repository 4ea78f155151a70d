// LiteRT's integer kernels write a product's scale as fraction * 2^-shift, and round half up after
// each factor. That equals one rounding of a sum that is larger by half of 1 / fraction.
#include <cmath>

#include "passes/passes.h"

namespace weft::passes {
namespace {

constexpr double kFineSteps = 1 << 16;  // In one step of a sum.

double Excess(double scale) {
  int exponent = 0;
  const double fraction = std::frexp(scale, &exponent);
  return std::isnormal(scale) && exponent < 0 ? 0.5 / fraction : 0;
}

// Convolutions over images are left to XNNPACK, which takes only whole steps as a bias.
bool IsOwn8BitProduct(const Subgraph& subgraph, const Node& node) {
  if (node.code != OpCode::FULLY_CONNECTED && node.code != OpCode::CONV_2D &&
      node.code != OpCode::DEPTHWISE_CONV_2D) {
    return false;
  }
  const auto is_8bit = [&](int id) {
    const Tensor& tensor = subgraph.tensors[id];
    return SizeOf(tensor.type) == 1 && tensor.quantization.present();
  };
  const Shape& filter = subgraph.tensors[node.inputs[1]].shape;
  const Tensor* bias = node.input(2) == kAbsent ? nullptr : &subgraph.tensors[node.inputs[2]];
  return is_8bit(node.inputs[0]) && is_8bit(node.inputs[1]) && is_8bit(node.outputs[0]) &&
         (filter.rank() == 2 || filter[1] == 1 || filter[2] == 1) &&
         (!bias || (bias->is_constant && bias->type == Type::kInt32));
}

Tensor BiasWithExcess(const Subgraph& subgraph, const Node& node, Budget& budget) {
  const Tensor& filter = subgraph.tensors[node.inputs[1]];
  const double in_scale = subgraph.tensors[node.inputs[0]].encoding().scale;
  const double out_scale = subgraph.tensors[node.outputs[0]].encoding().scale;
  const int32_t* whole =
      node.input(2) == kAbsent ? nullptr : subgraph.tensors[node.inputs[2]].elements<int32_t>();
  const int64_t channels = filter.shape[node.code == OpCode::DEPTHWISE_CONV_2D ? 3 : 0];

  Tensor bias{.name = "bias", .type = Type::kInt64, .shape = {channels}};
  budget.Charge(channels * 8);  // Its scales and zero points.
  Buffer elements(budget, bias.bytes());
  for (int64_t i = 0; i < channels; ++i) {
    const double scale =
        in_scale * filter.quantization.scales[filter.quantization.per_channel() ? i : 0];
    reinterpret_cast<int64_t*>(elements.data())[i] =
        std::llround(((whole ? whole[i] : 0) + Excess(scale / out_scale)) * kFineSteps);
    bias.quantization.scales.push_back(static_cast<float>(std::min(scale / kFineSteps, 1e38)));
  }
  bias.quantization.zero_points.resize(channels);
  bias.Hold(std::move(elements));
  return bias;
}

}  // namespace

void RoundAsFixedPoint(Graph& graph) {
  for (Subgraph& subgraph : graph.subgraphs) {
    for (Node& node : subgraph.nodes) {
      if (!IsOwn8BitProduct(subgraph, node)) continue;
      const int bias = subgraph.Add(BiasWithExcess(subgraph, node, *graph.budget));
      node.inputs = {node.inputs[0], node.inputs[1], bias};
    }
  }
}

}  // namespace weft::passes
