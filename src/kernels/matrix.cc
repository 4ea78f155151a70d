#include "kernels/matrix.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/convert.h"
#include "kernels/product.h"

namespace weft::kernels {
namespace {

// Beyond this, a sum of 8-bit products could overflow 32 bits.
constexpr int kMaxIntegerColumns = 1 << 15;

// Below this, float16 weights fit the first cache even when widened, which saves doing so each
// time.
constexpr int64_t kMinFloat16Elements = 8192;

// The integer product needs weights without a zero point, whose negation fits a byte.
bool IsSymmetricInt8(const Weights& block) {
  if (block.encoding.type != Type::kInt8 || block.columns > kMaxIntegerColumns) return false;
  for (int row = 0; row < block.rows; ++row) {
    if (block.RowEncoding(row).zero_point != 0) return false;
  }
  const int64_t span =
      (block.rows - 1) * block.row_stride + (block.columns - 1) * block.column_stride + 1;
  return std::memchr(block.data, 0x80, span) == nullptr;
}

// Copies `count` items of kBytes, between arrays with strides in bytes.
template <size_t kBytes>
void Spread(const void* from, int64_t from_stride, std::byte* to, int64_t to_stride, int count) {
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, static_cast<const std::byte*>(from) + i * from_stride, kBytes);
  }
}

constexpr int kMaxPanelRows = 4 * kMaxLanes;

// Columns that are packed together. Their part of a panel fits the first cache.
constexpr int kChunk = 64;

// One row of a block, and where its first word goes.
struct Lane {
  const Weights* block;
  int row;
  std::byte* out;
};

// Packs `count` columns from `first`. `step` leads from one of the row's words to the next.
void PackColumns(Format format, const Lane& lane, int first, int count, int64_t step) {
  const Weights& block = *lane.block;
  const int64_t size = SizeOf(block.encoding.type);
  const std::byte* source =
      block.data + (lane.row * block.row_stride + first * block.column_stride) * size;
  if (format == Format::kInt8) {
    int8_t words[kChunk];
    if (block.column_stride != 1 || count % 4 != 0) {
      std::ranges::fill(words, 0);
      Spread<1>(source, block.column_stride, reinterpret_cast<std::byte*>(words), 1, count);
      source = reinterpret_cast<std::byte*>(words);
    }
    Spread<4>(source, 4, lane.out + first / 4 * step, step, (count + 3) / 4);
  } else if (format == Format::kFloat16) {
    Spread<2>(source, 2 * block.column_stride, lane.out + first * step, step, count);
  } else if (block.encoding.type == Type::kFloat32) {
    Spread<4>(source, 4 * block.column_stride, lane.out + first * step, step, count);
  } else {
    float reals[kChunk];
    block.Read(lane.row, first, count, reals);
    Spread<4>(reals, 4, lane.out + first * step, step, count);
  }
}

int32_t RowSum(const Weights& block, int row) {
  const auto* source = reinterpret_cast<const int8_t*>(block.data) + row * block.row_stride;
  if (block.column_stride == 1) return std::accumulate(source, source + block.columns, 0);
  int32_t sum = 0;
  for (int column = 0; column < block.columns; ++column)
    sum += source[column * block.column_stride];
  return sum;
}

}  // namespace

Weights Weights::Signed() const {
  Weights result = *this;
  if (encoding.type == Type::kUint8 && encoding.zero_point == 0) result.encoding.type = Type::kInt8;
  return result;
}

Weights Weights::Rows(int first, int count) const {
  Weights part = *this;
  part.rows = count;
  if (data) part.data += first * row_stride * SizeOf(encoding.type);
  if (row_scales) {
    part.row_scales += first;
    part.row_zero_points += first;
  }
  return part;
}

Encoding Weights::RowEncoding(int row) const {
  return row_scales ? Encoding{encoding.type, row_scales[row], row_zero_points[row]} : encoding;
}

void Weights::Read(int row, int first, int count, float* out) const {
  const int size = SizeOf(encoding.type);
  const int run = column_stride == 1 ? count : 1;
  for (int i = 0; i < count; i += run) {
    Convert(data + (row * row_stride + (first + i) * column_stride) * size, RowEncoding(row),
            out + i, {}, run);
  }
}

void Weights::ReadAll(float* out) const {
  for (int row = 0; row < rows; ++row) Read(row, 0, columns, out + int64_t{row} * columns);
}

Format NarrowestFormat(std::span<const Weights> blocks, bool integer_products) {
  if (integer_products && std::ranges::all_of(blocks, IsSymmetricInt8)) return Format::kInt8;
  const auto is_half = [](const Weights& block) { return block.encoding.type == Type::kFloat16; };
  const int64_t elements = std::ssize(blocks) * blocks[0].rows * blocks[0].columns;
  const bool narrow = std::ranges::all_of(blocks, is_half) && elements > kMinFloat16Elements &&
                      blocks[0].rows > 1 && FindProductKernel(Format::kFloat16).multiply;
  return narrow ? Format::kFloat16 : Format::kFloat32;
}

Matrix Pack(std::span<const Weights> blocks, Format format, Carver& carver) {
  const ProductKernel kernel = FindProductKernel(format);
  Matrix matrix{.format = format, .columns = blocks[0].columns, .multiply = kernel.multiply};
  for (const Weights& block : blocks) matrix.rows += block.rows;
  matrix.strips = static_cast<int>(DivideUp(matrix.rows, kernel.lanes));
  matrix.depth = static_cast<int>(DivideUp(matrix.columns, format == Format::kInt8 ? 4 : 1));
  const int64_t lane_bytes = format == Format::kFloat16 ? 2 : 4;
  const int64_t row_bytes = matrix.depth * lane_bytes;
  const int64_t panel_rows = int64_t{kernel.panel_strips} * kernel.lanes;
  const int64_t lane_count = int64_t{matrix.strips} * kernel.lanes;
  const int64_t padded_rows = matrix.rows == 1 ? 1 : lane_count;
  matrix.bytes = CheckedProduct(padded_rows, row_bytes);
  matrix.data = carver.Take<std::byte>(matrix.bytes);
  if (format == Format::kInt8) {
    matrix.staged_row_bytes = RoundUp(matrix.columns, kMaxLanes) + 8;
    matrix.scales = carver.Take<float>(lane_count);
    matrix.sums = carver.Take<int32_t>(lane_count);
  }
  if (!matrix.data) return matrix;

  if (padded_rows > matrix.rows) {
    const int64_t last_panel = matrix.rows / panel_rows * panel_rows;
    std::fill(matrix.data + last_panel * row_bytes, matrix.data + matrix.bytes, std::byte{});
  }
  if (format == Format::kInt8) {
    std::fill_n(matrix.scales, lane_count, 0.0F);
    std::fill_n(matrix.sums, lane_count, 0);
  }
  const Weights* block = blocks.data();
  int row = 0;
  for (int64_t panel = 0; panel < matrix.rows; panel += panel_rows) {
    Lane lanes[kMaxPanelRows];
    const std::span in_panel(lanes, std::min(panel_rows, matrix.rows - panel));
    for (int64_t i = 0; i < std::ssize(in_panel); ++i, ++row) {
      if (row == block->rows) ++block, row = 0;
      lanes[i] = {block, row, matrix.data + panel * row_bytes + i * lane_bytes};
      if (format != Format::kInt8) continue;
      matrix.scales[panel + i] = block->RowEncoding(row).scale;
      matrix.sums[panel + i] = RowSum(*block, row);
    }
    const int64_t step = std::min(panel_rows, padded_rows - panel) * lane_bytes;
    for (int first = 0, count = 0; first < matrix.columns; first += count) {
      count = std::min(kChunk, matrix.columns - first);
      for (const Lane& lane : in_panel) PackColumns(format, lane, first, count, step);
    }
  }
  return matrix;
}

const float* Store::PackVector(std::span<const Weights> parts) {
  int64_t count = kMaxLanes;
  for (const Weights& part : parts) count += int64_t{part.rows} * part.columns;
  auto* const packed = reinterpret_cast<float*>(Allocate(count * int64_t{sizeof(float)}));
  if (!packed) return nullptr;
  std::fill_n(packed, count, 0.0F);
  float* next = packed;
  for (const Weights& part : parts) {
    if (part.data) part.ReadAll(next);
    next += int64_t{part.rows} * part.columns;
  }
  return packed;
}

}  // namespace weft::kernels
