// The drop-in's rounding, against fixed-point arithmetic in integers.
#include <gtest/gtest.h>

#include <cmath>

#include "support/builder.h"
#include "support/runner.h"

namespace weft::testing {
namespace {

using namespace schema;

constexpr int kRows = 256;
constexpr int kChannels = 6;
constexpr float kInputScale = 0.043F;
constexpr float kOutputScale = 0.0071F;
const std::vector<float> kFilterScales = {0.061F, 0.037F, 0.0211F, 0.0093F, 0.0049F, 0.0017F};
const std::vector<int32_t> kBiases = {3, -8, 0, 41, -77, 150};

int8_t InputAt(int row) { return static_cast<int8_t>(row - 128); }

// Every channel has one weight of 1, so that the rows' sums are a run of whole numbers.
Bytes OneTap(BuiltinOperator code) {
  Builder builder;
  const auto scaled = [&](int id, const std::vector<float>& scales, int axis = 0) {
    auto& quantization = builder.tensor(id).quantization;
    quantization = std::make_unique<QuantizationParametersT>();
    quantization->scale = scales;
    quantization->quantized_dimension = axis;
    return id;
  };
  const bool depthwise = code == BuiltinOperator::DEPTHWISE_CONV_2D;
  const bool dense = code == BuiltinOperator::FULLY_CONNECTED;
  const int in = builder.Input({1, kRows, 1, depthwise ? kChannels : 1}, TensorType::INT8);
  const int filter = builder.Integers(dense       ? Dimensions{kChannels, 1}
                                      : depthwise ? Dimensions{1, 1, 1, kChannels}
                                                  : Dimensions{kChannels, 1, 1, 1},
                                      {0x01010101, 0x01010101});
  builder.tensor(filter).type = TensorType::INT8;
  std::vector<float> bias_scales = kFilterScales;
  for (float& scale : bias_scales) scale *= kInputScale;
  const Ids inputs = {scaled(in, {kInputScale}), scaled(filter, kFilterScales, depthwise ? 3 : 0),
                      scaled(builder.Integers({kChannels}, kBiases), bias_scales)};
  const int out = scaled(builder.Apply(code, inputs, {}, TensorType::INT8), {kOutputScale});
  const auto stride_by_one = [&](auto options) {
    options.stride_h = options.stride_w = 1;
    builder.SetOptions(options);
  };
  if (!dense)
    depthwise ? stride_by_one(DepthwiseConv2DOptionsT()) : stride_by_one(Conv2DOptionsT());
  return builder.Finish({out});
}

int64_t RoundTwice(int64_t sum, double scale) {
  int exponent = 0;
  const int64_t multiplier = std::llround(std::frexp(scale, &exponent) * 0x1p31);
  const int64_t high = (sum * multiplier + (1 << 30)) >> 31;
  return (high + (1 << -exponent) / 2) >> -exponent;
}

int64_t RoundOnce(int64_t sum, double scale) {
  return std::llround(static_cast<double>(sum) * scale);
}

Bytes Expected(int64_t (*round)(int64_t, double)) {
  Bytes values;
  for (int row = 0; row < kRows; ++row) {
    for (int channel = 0; channel < kChannels; ++channel) {
      const double scale = double{kInputScale} * kFilterScales[channel] / kOutputScale;
      values.push_back(round(InputAt(row) + kBiases[channel], scale));
    }
  }
  return values;
}

Bytes Computed(const Bytes& file, bool fixed_point) {
  const Options options{.fixed_point_rounding = fixed_point};
  File source(std::as_bytes(std::span(file)), options.max_memory);
  const Runner runner(weft_model{std::make_shared<weft::Model>(source, options)});
  std::vector<int8_t> input;
  for (int row = 0; row < kRows; ++row) {
    input.insert(input.end(), runner.InputShape().back(), InputAt(row));
  }
  EXPECT_EQ(runner.Write(input), WEFT_OK);
  EXPECT_EQ(weft_run(runner.interpreter), WEFT_OK) << weft_error();
  return runner.Outputs()[0];
}

TEST(FixedPoint, RoundsTwiceOnlyWhereAsked) {
  ASSERT_NE(Expected(RoundTwice), Expected(RoundOnce));
  for (const BuiltinOperator code : {BuiltinOperator::FULLY_CONNECTED, BuiltinOperator::CONV_2D,
                                     BuiltinOperator::DEPTHWISE_CONV_2D}) {
    SCOPED_TRACE(EnumNameBuiltinOperator(code));
    EXPECT_EQ(Computed(OneTap(code), true), Expected(RoundTwice));
    EXPECT_EQ(Computed(OneTap(code), false), Expected(RoundOnce));
  }
}

}  // namespace
}  // namespace weft::testing
