// Convolutions and pooling: on XNNPACK, or on weft's own kernels where those serve better.
#include <cmath>

#include "kernels/convert.h"
#include "kernels/elementwise.h"
#include "kernels/xnnpack.h"
#include "ops/packed.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

using kernels::Dense;
using kernels::Window;
using kernels::WindowAxis;
using kernels::WindowKind;
using kernels::WindowOperator;

// The options that all these operators have, under the same names.
struct Geometry {
  template <typename Table>
  explicit Geometry(const Table& table)
      : same(table.padding == schema::Padding::SAME),
        activation(ToActivation(table.fused_activation_function)) {
    Require(same || table.padding == schema::Padding::VALID, "padding {} is unknown",
            static_cast<int>(table.padding));
    y.stride = table.stride_h;
    x.stride = table.stride_w;
    if constexpr (requires { table.dilation_h_factor; }) {
      y.dilation = table.dilation_h_factor;
      x.dilation = table.dilation_w_factor;
    }
    if constexpr (requires { table.filter_height; }) {
      y.size = table.filter_height;
      x.size = table.filter_width;
    }
    Require(std::min({y.size, x.size, y.stride, x.stride, y.dilation, x.dilation}) > 0,
            "strides, dilations and filter sizes must be positive");
  }

  static Geometry Of(const Node& node) {
    switch (node.code) {
      case OpCode::CONV_2D: return Geometry(node.Options<schema::Conv2DOptionsT>());
      case OpCode::DEPTHWISE_CONV_2D:
        return Geometry(node.Options<schema::DepthwiseConv2DOptionsT>());
      case OpCode::TRANSPOSE_CONV: return Geometry(node.Options<schema::TransposeConvOptionsT>());
      default: return Geometry(node.Options<schema::Pool2DOptionsT>());
    }
  }

  WindowAxis Slide(WindowAxis axis, int64_t input) const {
    const int64_t reach = int64_t{axis.size - 1} * axis.dilation + 1;
    const int64_t output =
        DivideUp(same ? input : std::max<int64_t>(input - reach + 1, 0), axis.stride);
    const int64_t padding =
        output > 0 ? std::max<int64_t>((output - 1) * axis.stride + reach - input, 0) : 0;
    Require(input + padding <= INT32_MAX, "a window of {} is too large", reach);
    axis.input = static_cast<int>(input);
    axis.output = static_cast<int>(output);
    axis.before = static_cast<int>(padding / 2);
    axis.after = static_cast<int>(padding) - axis.before;
    return axis;
  }

  Window Over(const Shape& image, int64_t output_channels) const {
    Require(image.rank() == 4, "expected shape [batch, height, width, channels], found {}", image);
    return {static_cast<int>(image[0]), Slide(y, image[1]), Slide(x, image[2]),
            static_cast<int>(image[3]), static_cast<int>(output_channels)};
  }

  bool same;
  Activation activation;
  WindowAxis y;
  WindowAxis x;
};

Shape OutputShape(const Window& window) {
  return {window.batch, window.y.output, window.x.output, window.output_channels};
}

// Only the current shape's runtime is kept.
class Runtime {
 public:
  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime() { Drop(); }

  void Create(const WindowOperator& op, Session& session) {
    if (xnnpack && op.window == window) return;
    Drop();
    const int64_t bytes = kernels::XnnpackOperator::MemoryBytes(op);
    session.budget.Charge(bytes);
    budget_ = &session.budget;
    bytes_ = bytes;
    window = op.window;
    xnnpack = kernels::XnnpackOperator(op, session.threads);
  }

  void Drop() {
    xnnpack = {};
    if (budget_) budget_->Refund(std::exchange(bytes_, 0));
  }

  Window window;
  kernels::XnnpackOperator xnnpack;

 private:
  Budget* budget_ = nullptr;
  int64_t bytes_ = 0;
};

// Where a convolution's operands are.
struct Slots {
  int input;
  int filter;
  int bias;

  static Slots Of(const Node& node) {
    return node.code == OpCode::TRANSPOSE_CONV ? Slots{2, 1, 3} : Slots{0, 1, 2};
  }
};

// Whether XNNPACK takes the convolution with 8-bit operands. All others run on floats.
bool RunsOn8Bits(const Subgraph& subgraph, const Node& node) {
  if (node.code == OpCode::TRANSPOSE_CONV || node.input(0) == kAbsent || node.input(1) == kAbsent ||
      node.outputs.size() != 1 || !IsClamp(Geometry::Of(node).activation)) {
    return false;
  }
  const Tensor& in = subgraph.tensors[node.inputs[0]];
  const Tensor& filter = subgraph.tensors[node.inputs[1]];
  const Tensor& out = subgraph.tensors[node.outputs[0]];
  const auto is_8bit = [&](const Tensor& tensor) {
    return SizeOf(tensor.type) == 1 && tensor.type == in.type && tensor.quantization.present() &&
           std::ranges::all_of(tensor.quantization.scales,
                               [](float scale) { return std::isnormal(scale); });
  };
  const auto rescales = [&](float scale) {
    const float ratio = in.encoding().scale * scale / out.encoding().scale;
    return 0x1p-32F <= ratio && ratio < 1;
  };
  const Quantization& weights = filter.quantization;
  return is_8bit(in) && is_8bit(filter) && is_8bit(out) &&
         std::ranges::all_of(weights.scales, rescales) && !in.quantization.per_channel() &&
         !out.quantization.per_channel() &&
         (node.input(2) == kAbsent || subgraph.tensors[node.input(2)].type == Type::kInt32) &&
         (in.type == Type::kUint8
              ? !weights.per_channel()
              : std::ranges::count(weights.zero_points, 0) == std::ssize(weights.scales));
}

// What the two ways to convolve have in common.
class Convolution : public Op {
 protected:
  explicit Convolution(Prepare& node)
      : geometry_(Geometry::Of(node.node)), slots_(Slots::Of(node.node)) {
    node.ExpectOperands(slots_.bias, 1);
    const Type type =
        node.Input(slots_.input, "input", {Type::kFloat32, Type::kInt8, Type::kUint8}).type;
    node.ExpectOutputType({type});
    const int channel_axis = node.node.code == OpCode::DEPTHWISE_CONV_2D ? 3 : 0;
    const Tensor& filter = node.input(slots_.filter);
    CheckWeights(filter, "input 1 (filter)", 4, channel_axis);
    filter_ = filter.shape;
    channels_ = filter_[channel_axis];
    CheckBias(node, slots_.bias, channels_, slots_.input, slots_.filter);
    geometry_.y.size = static_cast<int>(filter_[1]);
    geometry_.x.size = static_cast<int>(filter_[2]);
  }

  Geometry geometry_;
  Slots slots_;
  Shape filter_;
  int64_t channels_;
};

// A plain convolution, as a dense layer over patches.
class PatchConvolution final : public Convolution {
 public:
  explicit PatchConvolution(Prepare& node)
      : Convolution(node),
        dense_(
            node, 1, 3,
            [activation = geometry_.activation](const WeightSource& source, kernels::Store& store) {
              return PackDense(source, activation, store);
            }) {}

  void Reshape(Step& step) const override {
    const Window& window = step.memo<Window>() = geometry_.Over(step.input(0).shape, channels_);
    Require(window.input_channels == filter_[3],
            "input 0 (input): expected {} channels, found shape {}", filter_[3],
            step.input(0).shape);
    step.SetOutputShape(OutputShape(window));
    Carver scratch;
    std::optional<Dense> live;
    const Dense& dense = dense_.Get(step, scratch, live);
    step.scratch.bytes = scratch.size() + ConvolveScratchBytes(window, dense, step.session.threads);
  }

  void Run(Step& step) const override {
    Carver scratch(step.scratch.data);
    std::optional<Dense> live;
    const Dense& dense = dense_.Get(step, scratch, live);
    Convolve(step.memo<Window>(), dense, step.input(0).as<float>(), step.output().as<float>(),
             scratch.rest(), step.session.threads);
  }

 private:
  Packed<Dense> dense_;
};

class XnnpackConvolution final : public Convolution {
 public:
  explicit XnnpackConvolution(Prepare& node) : Convolution(node) {
    op_ = {.kind = node.node.code == OpCode::CONV_2D             ? WindowKind::kConvolution
                   : node.node.code == OpCode::DEPTHWISE_CONV_2D ? WindowKind::kDepthwise
                                                                 : WindowKind::kTransposed,
           .bounds = ClampOf(geometry_.activation),
           .input = node.input(slots_.input).encoding(),
           .output = node.output().encoding()};
    if (op_.kind == WindowKind::kTransposed) node.ShapeInput(0, "output_shape");
    Require(op_.kind != WindowKind::kDepthwise || filter_[0] == 1,
            "input 1 (filter): expected shape [1, height, width, channels], found {}", filter_);
    const Quantization& quantization = node.input(slots_.filter).quantization;
    if (IsNarrow(op_.input.type)) {
      scales_ = quantization.scales;
      scales_.resize(channels_, quantization.scales[0]);
      op_.filter_scales = scales_;
      op_.filter_zero_point = quantization.zero_points[0];
    }
    constant_ = node.input(slots_.filter).is_constant &&
                (!node.has_input(slots_.bias) || node.input(slots_.bias).is_constant);
    if (!constant_) return;
    node.PackInputs(slots_.filter, slots_.filter + 1);
    node.PackInputs(slots_.bias, slots_.bias + 1);
    if (std::byte* memory = node.model.store.Allocate(WeightBytes()))
      ReadWeights(WeightSource(node), memory, op_);
  }

  void Reshape(Step& step) const override {
    ExpectDeclaredShapes(step, slots_.filter, slots_.filter + 1);
    ExpectDeclaredShapes(step, slots_.bias, slots_.bias + 1);
    const WindowOperator op = Sized(step);
    step.scratch.bytes = constant_ ? 0 : WeightBytes();
    if (constant_ && step.output().count > 0) Create(op, step);
  }

  void Run(Step& step) const override {
    Runtime& runtime = step.memo<Runtime>();
    if (!constant_) {
      // XNNPACK packs when it creates a runtime, so weights that change need a new one.
      WindowOperator op = Sized(step);
      ReadWeights(WeightSource(step), step.scratch.data, op);
      runtime.Drop();
      Create(op, step);
    }
    runtime.xnnpack.Run(step.input(slots_.input).data, step.output().data);
    if (!IsClamp(geometry_.activation)) {
      kernels::Activate(geometry_.activation, step.output().as<float>(), step.output().count);
    }
  }

 private:
  int64_t FilterBytes() const {
    return RoundUp(filter_.Count() * SizeOf(op_.input.type), kAlignment);
  }
  int64_t WeightBytes() const { return FilterBytes() + channels_ * 4; }

  // Copies the filter and the bias, as floats if the convolution runs on floats.
  void ReadWeights(const WeightSource& source, std::byte* memory, WindowOperator& op) const {
    const kernels::Weights filter = source.Matrix(slots_.filter);
    const kernels::Weights bias = source.LayerBias(slots_.bias, slots_.input, slots_.filter);
    std::byte* bias_memory = memory + FilterBytes();
    op.filter = memory;
    op.bias = bias_memory;
    std::fill_n(bias_memory, channels_ * 4, std::byte{});
    if (IsNarrow(op.input.type)) {
      std::copy_n(filter.data, filter_.Count(), memory);
      if (bias) std::copy_n(bias.data, channels_ * 4, bias_memory);
      return;
    }
    auto* reals = reinterpret_cast<float*>(memory);
    if (op.kind == WindowKind::kDepthwise && filter.row_scales) {
      // Its channels, and so its scales, go along the last axis.
      for (int i = 0; i < filter.columns; ++i) {
        kernels::Convert(filter.data + int64_t{i} * SizeOf(filter.encoding.type),
                         filter.RowEncoding(static_cast<int>(i % channels_)), reals + i, {}, 1);
      }
    } else {
      filter.ReadAll(reals);
    }
    bias.ReadAll(reinterpret_cast<float*>(bias_memory));
  }

  // Sizes the output too.
  WindowOperator Sized(const Step& step) const {
    WindowOperator op = op_;
    const Shape& in = step.input(slots_.input).shape;
    Shape out;
    if (op.kind == WindowKind::kTransposed) {
      out = step.Dimensions(0, "output_shape");
      op.window = geometry_.Over(out, channels_);
      op.window.input_channels = static_cast<int>(filter_[3]);
      Require(out[3] == channels_, "input 0 (output_shape): expected {} channels, found {}",
              channels_, out);
      step.ExpectShape(slots_.input, "input",
                       {out[0], op.window.y.output, op.window.x.output, filter_[3]});
    } else {
      op.window = geometry_.Over(in, channels_);
      const int64_t groups = op.kind == WindowKind::kDepthwise ? in[3] : in[3] / filter_[3];
      Require(groups > 0 && channels_ % groups == 0 && in[3] % groups == 0 &&
                  (op.kind == WindowKind::kDepthwise || groups * filter_[3] == in[3]),
              "input 0 (input): the channels of {} do not fit the filter {}", in, filter_);
      op.groups = static_cast<int>(groups);
      out = OutputShape(op.window);
    }
    step.SetOutputShape(out);
    return op;
  }

  static void Create(const WindowOperator& op, Step& step) {
    step.memo<Runtime>().Create(op, step.session);
    if (!step.memo<Runtime>().xnnpack)
      Fail(Status::kUnsupported, "XNNPACK refuses this convolution");
  }

  WindowOperator op_;
  std::vector<float> scales_;
  bool constant_;
};

class Pool final : public Op {
 public:
  Pool(Prepare& node, WindowKind kind) : geometry_(Geometry::Of(node.node)), kind_(kind) {
    node.ExpectOperands(1);
    node.Input(0, "input", {Type::kFloat32});
    node.ExpectOutputType({Type::kFloat32});
  }

  void Reshape(Step& step) const override {
    const Shape& in = step.input(0).shape;
    const Window window = geometry_.Over(in, in.back());
    step.SetOutputShape(OutputShape(window));
    Runtime& runtime = step.memo<Runtime>();
    // XNNPACK refuses windows of one element, and those that leave gaps. It also keeps a pointer
    // for each tap, padding included.
    const auto suits = [](const WindowAxis& axis) {
      return axis.stride <= axis.size && axis.size <= axis.input;
    };
    if (step.output().count > 0 && window.area() > 1 && suits(window.y) && suits(window.x)) {
      runtime.Create({.kind = kind_, .window = window, .bounds = ClampOf(geometry_.activation)},
                     step.session);
    } else {
      runtime.Drop();
      runtime.window = window;
    }
  }

  void Run(Step& step) const override {
    Runtime& runtime = step.memo<Runtime>();
    const Value& out = step.output();
    if (runtime.xnnpack) {
      runtime.xnnpack.Run(step.input(0).data, out.data);
    } else {
      kernels::Pool(runtime.window, kind_ == WindowKind::kAveragePool,
                    ClampOf(geometry_.activation), step.input(0).as<float>(), out.as<float>(),
                    step.session.threads);
    }
    if (!IsClamp(geometry_.activation))
      kernels::Activate(geometry_.activation, out.as<float>(), out.count);
  }

 private:
  Geometry geometry_;
  WindowKind kind_;
};

bool RunsOnPatches(const Tensor& in, const Tensor& filter) {
  static const char* route = getenv("ROUTE");
  const bool ungrouped = in.shape.rank() == 4 && filter.shape.rank() == 4 &&
                         in.shape[3] == filter.shape[3] && !in.IsFree(3);
  return ungrouped && (route && route[0] == 'p');
}

Lowering LowerConvolution(const Subgraph& subgraph, const Node& node) {
  const bool patches =
      node.code == OpCode::CONV_2D && node.input(0) != kAbsent && node.input(1) != kAbsent &&
      RunsOnPatches(subgraph.tensors[node.inputs[0]], subgraph.tensors[node.inputs[1]]);
  if (!patches && RunsOn8Bits(subgraph, node)) return {};
  return {.real_inputs = 1U << Slots::Of(node).input, .real_outputs = true};
}

std::unique_ptr<Op> MakeConvolution(Prepare& node) {
  node.ExpectOperands(2, 1);
  const bool patches =
      node.input(0).type == Type::kFloat32 && RunsOnPatches(node.input(0), node.input(1));
  return patches ? Make<PatchConvolution>(node) : Make<XnnpackConvolution>(node);
}

constexpr OpRow kRows[] = {
    {OpCode::AVERAGE_POOL_2D, Make<Pool, WindowKind::kAveragePool>, OnReals},
    {OpCode::CONV_2D, MakeConvolution, LowerConvolution},
    {OpCode::DEPTHWISE_CONV_2D, Make<XnnpackConvolution>, LowerConvolution},
    {OpCode::MAX_POOL_2D, Make<Pool, WindowKind::kMaxPool>, OnReals},
    {OpCode::TRANSPOSE_CONV, Make<XnnpackConvolution>, LowerConvolution},
};

}  // namespace

constexpr Family kWindows = kRows;

}  // namespace weft::ops
