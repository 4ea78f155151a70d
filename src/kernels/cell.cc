#include "kernels/cell.h"

#include <algorithm>

namespace weft::kernels {
namespace {

// Only the first gate can be absent from among the others.
std::span<const Weights> Present(const GateWeights& gates) {
  const auto count =
      std::ranges::count_if(gates, [](const Weights& gate) { return gate.rows > 0; });
  return std::span(gates).subspan(gates[0] ? 0 : 1, count);
}

const float* PackIfPresent(const Weights& vector, Store& store) {
  return vector ? store.PackVector({&vector, 1}) : nullptr;
}

}  // namespace

Cell PackCell(const CellOptions& options, const CellWeights& weights, Store& store) {
  const std::span<const Weights> input = Present(weights.input);
  const int units = input[0].rows;
  Cell cell{.gates = {.options = options, .units = units},
            .outputs = weights.projection ? weights.projection.rows : units,
            .input_grid = weights.input_grid,
            .hidden_grid = weights.hidden_grid};

  const auto pack = [&](std::span<const Weights> blocks, const Encoding& grid) {
    return blocks.empty() ? Matrix{} : store.PackMatrix(blocks, grid.type != Type::kInt16);
  };
  cell.input = pack(input, weights.input_grid);
  cell.aux = pack(Present(weights.aux), {});
  std::span<const Weights> recurrent = Present(weights.recurrent);
  if (options.kind == CellKind::kGruResetBefore) {
    cell.candidate = pack(recurrent.last(1), {});
    recurrent = recurrent.first(2);
  }
  cell.recurrent = pack(recurrent, weights.hidden_grid);

  // With layer normalisation a gate's bias comes after it, and so cannot join the product.
  GateWeights bias;
  GateWeights recurrent_bias;
  for (int gate = 0, column = 0; gate < kMaxGates; ++gate) {
    if (!weights.input[gate]) continue;
    const bool normalized = static_cast<bool>(weights.layer_norm[gate]);
    bias[gate] = weights.bias[gate] && !normalized ? weights.bias[gate] : Weights::Zeros(units);
    recurrent_bias[gate] =
        weights.recurrent_bias[gate] ? weights.recurrent_bias[gate] : Weights::Zeros(units);
    cell.gates.gate[gate] = {
        .column = column,
        .diagonal = PackIfPresent(weights.diagonal[gate], store),
        .peephole = PackIfPresent(weights.peepholes[gate], store),
        .norm_scale = PackIfPresent(weights.layer_norm[gate], store),
        .norm_bias = normalized ? PackIfPresent(weights.bias[gate], store) : nullptr};
    column += units;
  }
  cell.bias = store.PackVector(bias);
  if (options.kind == CellKind::kGruResetAfter)
    cell.recurrent_bias = store.PackVector(recurrent_bias);

  cell.gates.cell_rounding = Rounding::Of(weights.cell_grid, options.cell_clip);
  cell.gates.output_rounding =
      Rounding::Of(weights.projection ? options.unprojected : weights.hidden_grid, 0);
  if (weights.projection) {
    cell.projection = pack({&weights.projection, 1}, options.unprojected);
    cell.projection_bias = PackIfPresent(
        weights.projection_bias ? weights.projection_bias : Weights::Zeros(cell.outputs), store);
    cell.projection_rounding = Rounding::Of(weights.hidden_grid, options.projection_clip);
  }
  cell.saturates_input_sums = IsNarrow(weights.input_grid.type) && !weights.layer_norm[kForgetGate];
  cell.gates.kernels = FindGateKernels(cell.gates);
  return cell;
}

}  // namespace weft::kernels
