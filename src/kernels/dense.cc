#include "kernels/dense.h"

#include "kernels/elementwise.h"

namespace weft::kernels {

Dense Dense::Pack(const Weights& weights, const Weights& bias, Activation activation,
                  const Encoding& input_grid, Store& store) {
  const Weights offsets = bias ? bias : Weights::Zeros(weights.rows);
  return {.matrix = store.PackMatrix({&weights, 1}, input_grid.type != Type::kInt16),
          .bias = store.PackVector({&offsets, 1}),
          .activation = activation,
          .input_grid = input_grid};
}

void Dense::RunBlock(const float* in, int rows, int64_t all_rows, float* out,
                     std::byte* scratch) const {
  Multiply(matrix, {.count = rows,
                    .in = in,
                    .in_stride = matrix.columns,
                    .add = bias,
                    .out = out,
                    .out_stride = matrix.rows,
                    .grid = input_grid,
                    .scratch = scratch,
                    .is_lone_row = all_rows == 1});
  Activate(activation, out, int64_t{rows} * matrix.rows);
}

void Dense::Run(const float* in, int64_t rows, float* out, std::byte* scratch,
                const Threads& threads) const {
  ForEachBlock(rows, WorkersFor(rows, threads), threads, [&](int worker, int64_t first, int count) {
    RunBlock(in + first * matrix.columns, count, rows, out + first * matrix.rows,
             scratch + worker * BlockScratchBytes(rows));
  });
}

}  // namespace weft::kernels
